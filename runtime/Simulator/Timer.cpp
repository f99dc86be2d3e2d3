// The timer that all processors share. The simulator knows nothing of speed, so
// it counts readings, which keeps them in order.

#include "runtime/Simulator/Model.h"

#include <atomic>

namespace mlac::sim {

static void readTimer(Thread &, Operands operands) {
  static std::atomic<std::uint64_t> readings;
  operands.set(0, ++readings);
}

Models getTimerModels() {
  return {{"llvm.readsteadycounter", always(readTimer)}};
}

} // namespace mlac::sim
