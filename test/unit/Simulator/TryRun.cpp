#include "test/unit/Simulator/TryRun.h"

std::string mlac::test::tryRun(void *library, const sim::Launch &launch) {
  try {
    sim::run(library, launch);
  } catch (const sim::Fault &fault) {
    return fault.what();
  }
  return "";
}
