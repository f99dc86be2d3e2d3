// Decoding stored elements, on any target.

#ifndef MLAC_PASSES_LOWERING_DECODE_H
#define MLAC_PASSES_LOWERING_DECODE_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/GpuTarget.h"

namespace mlac {

/// A range of a packed tile's columns that lies in one segment of its format.
/// It starts at `column` in the tile, and at `start` in the segment.
struct Stretch {
  mla::SegmentAttr segment;
  int64_t column, start, width;
};

llvm::SmallVector<Stretch> getSegmentRanges(tile::PackedType type,
                                            mla::FormatAttr format);

/// Branches to the `body` for the one of `formats` at place `choice`, and
/// returns its results. With one format, `choice` is not read.
llvm::SmallVector<mlir::Value> switchOnFormat(
    Emitter &b, llvm::ArrayRef<mla::FormatAttr> formats, mlir::Value choice,
    llvm::function_ref<llvm::SmallVector<mlir::Value>(mla::FormatAttr)> body);

/// The f32 that the low bits of the i32 `bits` stand for, as a `type`.
mlir::Value decodeFloat(Emitter &b, mlir::Value bits, mlir::FloatType type);

/// A code's own `scale` times the whole tensor's, `factor`. Either may be null,
/// and then so may the result.
mlir::Value emitTotalScale(Emitter &b, mlir::Value scale, mlir::Value factor);

/// Elements `2 * pair` and the next of `word`, exactly, as f32 or as `to`.
mlir::Value widenPair(Emitter &b, const GpuTarget &gpu, mlir::Value word,
                      int pair, mlir::FloatType from, mlir::FloatType to);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_DECODE_H
