#include "lib/Target/NVIDIA/Descriptors.h"

#include "lib/Target/NVIDIA/InlinePtx.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {

constexpr int kUnitBits = 4, kFieldMask = 0x3FFF;

Descriptors::Descriptors(Emitter &b, const SharedFragment &tile, Type element,
                         Reader reader)
    : b(b), elementBytes(element.getIntOrFloatBitWidth() / 8) {
  int64_t rowBytes = tile.layout.getPanelWidth() * elementBytes;
  int64_t panelStride = tile.layout.getPanelSize() * elementBytes;
  // 1, 2 and 3 stand for swizzles of 128, 64 and 32 bytes, and 0 for none.
  uint32_t swizzle =
      (1 + llvm::Log2_64(SharedLayout::kLineBytes / rowBytes)) % 4;
  uint32_t version = reader == Tcgen05;
  high =
      b.i32(int32_t(8 * rowBytes >> kUnitBits | version << 14 | swizzle << 30));

  Value address = LLVM::PtrToIntOp::create(b, b.getI32Type(), tile.address);
  Value start = b.bitAnd(b.shift(address, -kUnitBits), kFieldMask);
  // Hoisted out of the loop, an MMA's descriptors would fill the registers.
  low = ptx::pin(b, b.bitOr(start, panelStride >> kUnitBits << 16));
}

Value Descriptors::get(const SharedFragment &fragment) {
  int64_t offset = fragment.layout.getOffset(fragment.origin) * elementBytes;
  return LLVM::BitcastOp::create(
      b, b.getI64Type(), b.pack({b.add(low, offset >> kUnitBits), high}));
}

} // namespace mlac::nvidia
