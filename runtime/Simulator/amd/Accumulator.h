// How the lanes of a wave hold the C and D operands of an MFMA.

#ifndef MLAC_RUNTIME_SIMULATOR_AMD_ACCUMULATOR_H
#define MLAC_RUNTIME_SIMULATOR_AMD_ACCUMULATOR_H

#include "runtime/Simulator/Matrix.h"
#include "runtime/Simulator/amd/Wave.h"

namespace mlac::sim::amd {

/// Each run of `Side` lanes spans the columns. The rows are dealt to the runs
/// four at a time.
template <unsigned Side>
struct Accumulator {
  static constexpr unsigned kRuns = kWaveSize / Side;
  static constexpr unsigned kRegisters = Side / kRuns, kSlots = kRegisters / 2;

  /// Reads C, which starts at operand `first`.
  Accumulator(std::span<Thread> lanes, unsigned first) {
    for (const Thread &lane : lanes)
      for (unsigned index = 0; index < kRegisters; ++index)
        at(lane, index) = std::bit_cast<float>(
            lane.getOperands().getElement(first, index, 32));
  }

  /// Writes D, the first operand.
  void write(std::span<Thread> lanes) {
    for (const Thread &lane : lanes)
      for (unsigned slot = 0; slot < kSlots; ++slot)
        lane.getOperands().set(
            slot, std::array{at(lane, 2 * slot), at(lane, 2 * slot + 1)});
  }

  Matrix<Side, Side> values;

private:
  float &at(const Thread &lane, unsigned index) {
    unsigned group = index / 4 * kRuns + lane.getLane() / Side;
    return values[4 * group + index % 4][lane.getLane() % Side];
  }
};

} // namespace mlac::sim::amd

#endif // MLAC_RUNTIME_SIMULATOR_AMD_ACCUMULATOR_H
