// Where a wgmma or a tcgen05 instruction finds an operand in shared memory.

#ifndef MLAC_RUNTIME_SIMULATOR_NVIDIA_MATRIXDESCRIPTOR_H
#define MLAC_RUNTIME_SIMULATOR_NVIDIA_MATRIXDESCRIPTOR_H

#include <cstdint>

namespace mlac::sim::nvidia {

/// Addresses 16-byte chunks of a matrix whose K extent is 32 bytes. "Rows" run
/// along M for the A operand and along N for B.
class MatrixDescriptor {
public:
  static constexpr std::uint32_t kChunkBytes = 16;

  /// tcgen05 keeps wgmma's fields, and adds this version.
  enum class Version : std::uint8_t { Wgmma, Tcgen05 };

  explicit MatrixDescriptor(std::uint64_t bits,
                            Version version = Version::Wgmma);

  /// K-major: the first or second half of a row.
  std::uint32_t locateAlongK(unsigned row, unsigned half) const;

  /// MN-major: element `k` of the rows that fill chunk `rowGroup`.
  std::uint32_t locateAlongRows(unsigned rowGroup, unsigned k) const;

private:
  std::uint32_t swizzle(std::uint32_t offset) const;

  std::uint32_t start;
  std::uint32_t leadingOffset;
  std::uint32_t strideOffset;
  /// The bytes in each of the eight lines of a swizzle atom; 16 with no
  /// swizzle.
  std::uint32_t lineBytes;
};

} // namespace mlac::sim::nvidia

#endif // MLAC_RUNTIME_SIMULATOR_NVIDIA_MATRIXDESCRIPTOR_H
