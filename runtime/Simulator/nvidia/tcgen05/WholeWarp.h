// The tcgen05 instructions that all lanes of a warp execute together.

#ifndef MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_WHOLEWARP_H
#define MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_WHOLEWARP_H

#include "runtime/Simulator/Model.h"

namespace mlac::sim::nvidia::tcgen05 {

/// One thread calls `act(thread)`, when all have arrived.
template <typename Act>
Behavior oncePerWarp(Act act) {
  return [act](Thread &thread, Operands) {
    thread.meet(kAllLanes, [&] {
      thread.getWarp().requireEveryLane();
      act(thread);
    });
  };
}

/// An operand that all lanes must agree on.
inline std::uint32_t getUniform(const Warp &warp, std::size_t index) {
  std::uint32_t value = warp.lanes.front().getOperands().get(index);
  for (const Thread &thread : warp.lanes)
    if (thread.getOperands().get(index) != value)
      violate("lanes 0 and ", thread.getLane(),
              " pass different addresses or sizes");
  return value;
}

} // namespace mlac::sim::nvidia::tcgen05

#endif // MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_WHOLEWARP_H
