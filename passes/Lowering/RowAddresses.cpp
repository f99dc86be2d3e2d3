#include "passes/Lowering/RowAddresses.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "passes/Support/Interleaving.h"

using namespace mlir;

namespace mlac {

RowAddresses::RowAddresses(Emitter &b, Value tensor, ValueRange origin,
                           int64_t axis)
    : b(b),
      strideBytes(getElementTypeOrSelf(tensor).getIntOrFloatBitWidth() / 8) {
  auto layout = memref::ExtractStridedMetadataOp::create(b, tensor);
  // A known power of two spares a multiplication. Other constants only cost
  // registers.
  SmallVector<Value> strides(layout.getStrides());
  for (auto [stride, known] :
       llvm::zip(strides, layout.getConstifiedMixedStrides()))
    if (int64_t size = getConstantIntValue(known).value_or(0);
        llvm::isPowerOf2_64(size))
      stride = b.index(size);
  first = memref::ExtractAlignedPointerAsIndexOp::create(b, tensor);
  Value offset = getValueOrCreateConstantIndexOp(
      b, b.getLoc(), layout.getConstifiedMixedOffset());
  for (auto [index, stride] : llvm::zip(origin, strides))
    offset = b.add(offset, b.mul(index, stride));
  first = b.add(first, b.mul(offset, strideBytes));
  rowStride = strides.empty() ? b.index(0) : strides[axis];
  outerStride = axis > 0 ? strides[axis - 1] : b.index(0);
}

Value RowAddresses::ofElement(Emitter &b, Value tensor, ValueRange indices,
                              unsigned space) {
  return RowAddresses(b, tensor, indices, /*axis=*/0)
      .get(b.i32(0), /*outer=*/nullptr, b.i32(0), space);
}

void RowAddresses::moveToPlane(Value tensor, int64_t axis,
                               mla::FormatAttr format, int64_t offset) {
  auto [start, bytes] = format.getPlaneAt(offset);
  if (format.getPlanes().size() > 1) {
    Value pageSize = b.createOrFold<memref::DimOp>(tensor, axis);
    first = b.add(first, b.mul(pageSize, start));
    rowStride = b.index(bytes);
  }
  first = b.add(first, offset - start);
  if (format.isShuffled() && start == 0)
    shuffledBytes = bytes;
}

Value RowAddresses::areAligned(int64_t bytes) {
  Value bits =
      b.bitOr(first, b.mul(b.bitOr(rowStride, outerStride), strideBytes));
  return b.equal(b.bitAnd(bits, bytes - 1), 0);
}

Value RowAddresses::getDistance(Value bytes) {
  return shuffledBytes ? shuffleByte(b, bytes) : bytes;
}

Value RowAddresses::get(Value row, Value outer, Value column, unsigned space) {
  auto widen = [&](Value value) {
    return b.createOrFold<arith::IndexCastUIOp>(b.getIndexType(), value);
  };
  // Scaled last: an assembler would keep strides in bytes in registers.
  Value offset = isInterleaved   ? widen(interleaveRow(b, row))
                 : shuffledBytes ? shuffleRow(b, widen(row), shuffledBytes)
                                 : b.mul(widen(row), rowStride);
  if (outer)
    offset = b.add(offset, b.mul(widen(outer), outerStride));
  Value address =
      b.add(b.add(first, b.mul(widen(getDistance(column)), elementBytes)),
            b.mul(offset, strideBytes));
  return LLVM::IntToPtrOp::create(b, b.getType<LLVM::LLVMPointerType>(space),
                                  b.toI64(address));
}

} // namespace mlac
