// Decoding stored elements with ordinary arithmetic, on any target.

#ifndef MLAC_PASSES_LOWERING_DECODE_H
#define MLAC_PASSES_LOWERING_DECODE_H

#include "dialect/Tile/Tile.h"

namespace mlac {

/// The `width` columns of a packed tile, from `column` on, that are those of
/// `segment` from `start` on.
struct Stretch {
  mla::SegmentAttr segment;
  int64_t column, start, width;
};

llvm::SmallVector<Stretch> getStretches(tile::PackedType type);

/// The f32 that the low bits of the i32 `bits` stand for, as a `type`.
mlir::Value decodeFloat(Emitter &b, mlir::Value bits, mlir::FloatType type);

/// One segment of one row in the host's memory.
class StoredRow {
public:
  StoredRow(Emitter &b, tile::FetchOp op, mla::SegmentAttr segment,
            mlir::Value row, mlir::Value outer);

  /// The value of the segment's element `index`, as an f32.
  mlir::Value decode(mlir::Value index);

private:
  mlir::Value load(mlir::Value first, mlir::Value index, mlir::FloatType type);

  Emitter &b;
  mla::SegmentAttr segment;
  mlir::Value codes, scales;
};

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_DECODE_H
