// The results of a warpgroup's wgmmas, between issue and wait.

#ifndef MLAC_RUNTIME_SIMULATOR_NVIDIA_ACCUMULATORS_H
#define MLAC_RUNTIME_SIMULATOR_NVIDIA_ACCUMULATORS_H

#include "runtime/Simulator/nvidia/Warpgroup.h"

#include <map>

namespace mlac::sim::nvidia {

inline constexpr unsigned kWgmmaRows = 64;

struct Position {
  unsigned row;
  unsigned column;
};

/// Which element of a 64-row matrix is the `element`th of a warpgroup's
/// `thread`. Accumulators and the A operand are spread alike.
inline Position locateElement(unsigned thread, unsigned element) {
  unsigned warp = thread / kWarpSize, lane = thread % kWarpSize;
  return {16 * warp + lane / 4 + element / 2 % 2 * 8,
          element / 4 * 8 + lane % 4 * 2 + element % 2};
}

/// A wgmma leaves in its registers not numbers but tokens: signalling NaNs that
/// name the result. The next wgmma may take them as its accumulator, and a wait
/// that they are tied through trades them for the numbers. Arithmetic before
/// that makes them quiet NaNs, which nothing trades.
class Accumulators {
public:
  /// Returns the row-major matrix that the wgmma issued at `time` adds to, and
  /// leaves its tokens in the threads' first `columns / 2` operands.
  std::span<float> acquire(const Warpgroup &group, unsigned columns, Time time,
                           bool keepsValues);

  /// Trades those of `thread`'s tied registers that were complete at `time`.
  void redeem(const Thread &thread, Time time);

private:
  struct Result {
    std::vector<float> values;
    unsigned columns = 0;
    Time time = 0;
    std::size_t unredeemed = 0;
  };

  Result *findChained(const Warpgroup &group, unsigned columns);

  std::map<std::uint32_t, Result> results;
  std::uint32_t nextId = 0;
};

} // namespace mlac::sim::nvidia

#endif // MLAC_RUNTIME_SIMULATOR_NVIDIA_ACCUMULATORS_H
