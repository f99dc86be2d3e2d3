// A tensor, as a GPU's instruction for copying boxes of it needs it described.

#ifndef MLAC_RUNTIME_TENSORMAP_H
#define MLAC_RUNTIME_TENSORMAP_H

#include <array>
#include <cstddef>
#include <cstdint>

namespace mlac::runtime {

/// A tensor of bytes, with its last axis first. A box lands in rows of one of
/// three widths, swizzled within that width.
struct TensorMap {
  static constexpr size_t kMaxRank = 5;
  static constexpr uint32_t kMinRowBytes = 32, kMaxRowBytes = 128,
                            kMaxBoxSize = 256;

  void *start;
  uint32_t rank;
  std::array<uint32_t, kMaxRank> box;
  std::array<uint64_t, kMaxRank> sizes;
  /// Of all axes but the first.
  std::array<uint64_t, kMaxRank - 1> strides;
};

/// The same in a device's own form, as a kernel's parameter.
struct alignas(128) EncodedMap {
  std::array<std::byte, 128> bytes;
};

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_TENSORMAP_H
