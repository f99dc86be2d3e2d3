#ifndef MLAC_TEST_UNIT_SIMULATOR_TRYRUN_H
#define MLAC_TEST_UNIT_SIMULATOR_TRYRUN_H

#include "runtime/Simulator/Simulator.h"

namespace mlac::test {

/// Returns the message of the launch's fault, or "" if it has none.
std::string tryRun(void *library, const sim::Launch &launch);

} // namespace mlac::test

#endif // MLAC_TEST_UNIT_SIMULATOR_TRYRUN_H
