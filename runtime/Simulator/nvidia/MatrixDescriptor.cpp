#include "runtime/Simulator/nvidia/MatrixDescriptor.h"

#include "runtime/Simulator/Violation.h"

#include <array>

namespace mlac::sim::nvidia {

MatrixDescriptor::MatrixDescriptor(std::uint64_t bits, Version version) {
  constexpr std::uint64_t kModelledBits = 0xc000'3fff'3fff'3fff;
  std::uint64_t versionBit = std::uint64_t{version == Version::Tcgen05} << 46;
  if (versionBit & ~bits)
    violate("matrix descriptor 0x", std::hex, bits,
            " lacks bit 46, which tcgen05 requires");
  if (bits & ~(kModelledBits | versionBit))
    violate("matrix descriptor 0x", std::hex, bits,
            " sets reserved bits, or a base offset or mode that has no model");
  auto field = [&](unsigned position) {
    return static_cast<std::uint32_t>(bits >> position & 0x3fff) * kChunkBytes;
  };
  start = field(0);
  leadingOffset = field(16);
  strideOffset = field(32);
  lineBytes = std::array{16U, 128U, 64U, 32U}[bits >> 62];
}

/// The pattern is a function of the whole address, not of the offset: bits 7
/// and up flip bits 4 and up.
std::uint32_t MatrixDescriptor::swizzle(std::uint32_t offset) const {
  std::uint32_t address = start + offset;
  return address ^ (address >> 3 & (lineBytes - kChunkBytes));
}

std::uint32_t MatrixDescriptor::locateAlongK(unsigned row,
                                             unsigned half) const {
  std::uint32_t halfOffset =
      lineBytes == kChunkBytes ? leadingOffset : kChunkBytes;
  return swizzle(row / 8 * strideOffset + row % 8 * lineBytes +
                 half * halfOffset);
}

std::uint32_t MatrixDescriptor::locateAlongRows(unsigned rowGroup,
                                                unsigned k) const {
  if (lineBytes == kChunkBytes)
    return start + rowGroup * strideOffset + k / 8 * leadingOffset +
           k % 8 * kChunkBytes;
  std::uint32_t along = rowGroup * kChunkBytes;
  return swizzle(along / lineBytes * leadingOffset + along % lineBytes +
                 k / 8 * strideOffset + k % 8 * lineBytes);
}

} // namespace mlac::sim::nvidia
