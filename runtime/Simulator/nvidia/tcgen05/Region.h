// Places in tensor memory, which has 128 lanes by 512 columns of words.

#ifndef MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_REGION_H
#define MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_REGION_H

#include <cstdint>

namespace mlac::sim::nvidia::tcgen05 {

inline constexpr unsigned kLanes = 128, kColumns = 512;

/// The lanes that one warp can reach.
inline constexpr unsigned kQuarterLanes = 32;

/// No instruction touches only a part of a band of this many lanes.
inline constexpr unsigned kBandLanes = 16;
inline constexpr unsigned kBands = kLanes / kBandLanes;
inline constexpr unsigned kAllBands = (1U << kBands) - 1;

struct Address {
  explicit Address(std::uint32_t bits)
      : lane(bits >> 16), column(bits & 0xffff) {}

  unsigned lane, column;
};

struct Region {
  /// One bit for each band.
  unsigned bands;
  unsigned firstColumn, columns;
};

} // namespace mlac::sim::nvidia::tcgen05

#endif // MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_REGION_H
