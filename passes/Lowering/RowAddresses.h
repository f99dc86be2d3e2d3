// The addresses of rows of a tensor. Offsets are 64-bit throughout.

#ifndef MLAC_PASSES_LOWERING_ROWADDRESSES_H
#define MLAC_PASSES_LOWERING_ROWADDRESSES_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/GpuTarget.h"

namespace mlac {

/// The columns of `op`'s tile of `element` that are before its `end`, as an
/// i32; null if it has none.
template <typename OpT>
mlir::Value countRowColumns(Emitter &b, OpT op, mlir::Type element) {
  if (!op.getEnd())
    return nullptr;
  mlir::Value rest = b.sub(b.i32(op.getEnd()), b.toI32(op.getOrigin().back()));
  return b.div(
      b.mul(b.max(rest, 0), op.getTensor().getType().getElementTypeBitWidth()),
      element.getIntOrFloatBitWidth());
}

class RowAddresses {
public:
  /// Columns count elements of that type.
  template <typename OpT>
  RowAddresses(Emitter &b, OpT op, mlir::Type element)
      : RowAddresses(b, op.getTensor(), op.getOrigin(), op.getAxis()) {
    elementBytes = element.getIntOrFloatBitWidth() / 8;
  }
  /// Columns count bytes, from byte `offset` of a row of `format`.
  template <typename OpT>
  RowAddresses(Emitter &b, OpT op, mla::FormatAttr format, int64_t offset)
      : RowAddresses(b, op, b.getI8Type()) {
    moveToPlane(op.getTensor(), op.getAxis(), format, offset);
  }
  /// Columns count bytes, from a segment's first scale.
  template <typename OpT>
  static RowAddresses ofScales(Emitter &b, OpT op, mla::FormatAttr format,
                               mla::ScaleAttr scale, mlir::Value apart) {
    if (!scale.getApart())
      return {b, op, format, scale.getOffset()};
    RowAddresses addresses(b, apart, op.getOrigin(), op.getAxis());
    addresses.isInterleaved = scale.getInterleaved();
    addresses.first = b.add(addresses.first, scale.getOffset());
    return addresses;
  }

  /// The address of `tensor[indices]`.
  static mlir::Value ofElement(Emitter &b, mlir::Value tensor,
                               mlir::ValueRange indices, unsigned space);

  int64_t getElementBytes() const { return elementBytes; }
  /// Whether every row starts at a multiple of `bytes`.
  mlir::Value areAligned(int64_t bytes);
  mlir::Value haveStride(int64_t bytes) {
    return b.equal(b.mul(rowStride, strideBytes), bytes);
  }
  /// How far apart two bytes are that are `bytes`, an i32, apart in a row. That
  /// must share no bit with the first one's column.
  mlir::Value getDistance(mlir::Value bytes);
  /// The operands are i32, and `outer` may be null.
  mlir::Value get(mlir::Value row, mlir::Value outer, mlir::Value column,
                  unsigned space = GpuTarget::kGlobalSpace);

private:
  RowAddresses(Emitter &b, mlir::Value tensor, mlir::ValueRange origin,
               int64_t axis);
  void moveToPlane(mlir::Value tensor, int64_t axis, mla::FormatAttr format,
                   int64_t offset);

  Emitter &b;
  /// What a column counts, and what a stride does.
  int64_t elementBytes = 1, strideBytes;
  bool isInterleaved = false;
  /// In a shuffled segment, the bytes of a row; otherwise 0.
  int64_t shuffledBytes = 0;
  mlir::Value first, rowStride, outerStride;
};

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_ROWADDRESSES_H
