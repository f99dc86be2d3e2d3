#include "passes/Lowering/RowAddresses.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace mlac {

RowAddresses::RowAddresses(Emitter &b, Value tensor, ValueRange origin,
                           int64_t axis)
    : b(b),
      elementBytes(getElementTypeOrSelf(tensor).getIntOrFloatBitWidth() / 8) {
  ValueRange strides =
      memref::ExtractStridedMetadataOp::create(b, tensor).getStrides();
  first = memref::ExtractAlignedPointerAsIndexOp::create(b, tensor);
  for (auto [index, stride] : llvm::zip(origin, strides))
    first = b.add(first, b.mul(b.mul(index, stride), elementBytes));
  rowBytes = b.mul(strides[axis], elementBytes);
  outerBytes = axis > 0 ? b.mul(strides[axis - 1], elementBytes) : b.index(0);
}

void RowAddresses::moveToPlane(Value tensor, int64_t axis,
                               mla::FormatAttr format, int64_t offset) {
  elementBytes = 1;
  auto [start, bytes] = format.getPlaneAt(offset);
  if (format.getPlanes().size() > 1) {
    Value pageSize = b.createOrFold<memref::DimOp>(tensor, axis);
    first = b.add(first, b.mul(pageSize, start));
    rowBytes = b.index(bytes);
  }
  first = b.add(first, offset - start);
}

RowAddresses RowAddresses::ofScales(Emitter &b, tile::FetchOp op,
                                    mla::ScaleAttr scale) {
  if (!scale.getApart())
    return {b, op, op.getType().getFormat(), scale.getOffset()};
  RowAddresses addresses(b, op.getScales(), op.getOrigin(), op.getAxis());
  addresses.elementBytes = 1;
  addresses.first = b.add(addresses.first, scale.getOffset());
  return addresses;
}

Value RowAddresses::areAligned(int64_t bytes) {
  Value bits = b.bitOr(b.bitOr(first, rowBytes), outerBytes);
  return b.equal(b.bitAnd(bits, bytes - 1), 0);
}

Value RowAddresses::get(Value row, Value outer, Value column, unsigned space) {
  auto widen = [&](Value value) {
    return b.createOrFold<arith::IndexCastUIOp>(b.getIndexType(), value);
  };
  Value address = b.add(first, b.mul(widen(column), elementBytes));
  address = b.add(address, b.mul(widen(row), rowBytes));
  if (outer)
    address = b.add(address, b.mul(widen(outer), outerBytes));
  return LLVM::IntToPtrOp::create(b, b.getType<LLVM::LLVMPointerType>(space),
                                  b.toI64(address));
}

} // namespace mlac
