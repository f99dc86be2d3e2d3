// Encodes rows into a cache. A block takes a few tokens, one head and one piece
// of their columns: a group with a scale, or as many columns without one.

#ifndef MLAC_PASSES_TILING_STORAGE_WRITER_H
#define MLAC_PASSES_TILING_STORAGE_WRITER_H

#include "passes/Support/Tiles.h"

namespace mlac {

/// How a format's rows are divided among blocks.
struct Pieces {
  explicit Pieces(mla::FormatAttr format);

  /// The tokens of a block.
  int64_t tokens;
  /// The pieces of a row.
  int64_t count = 0;
};

struct Writer {
  /// Emits the work on `piece`, an i32.
  void emit(mlir::Value piece) const;

  Emitter &b;
  mla::FormatAttr format;
  /// The f32 in a column of one of the block's tokens; both are i32.
  llvm::function_ref<mlir::Value(mlir::Value token, mlir::Value column)> read;
  /// Emits where the block's tokens go.
  llvm::function_ref<Rows()> locate;
  /// Memrefs; one that is null is not written.
  mlir::Value cache, scales;

private:
  void emitPiece(mla::SegmentAttr segment, mlir::Value firstColumn,
                 mlir::Value piece) const;
  void scatterBytes(mlir::Value tile, const Rows &rows, int64_t offset,
                    mlir::Value beyond) const;
  void scatterShuffled(mlir::Value tile, const Rows &rows,
                       mlir::Value first) const;
  void scatterInterleaved(mlir::Value vector, Rows rows,
                          mlir::Value number) const;
  void writeScales(mla::ScaleAttr scale, mlir::Value values, const Rows &rows,
                   mlir::Value piece) const;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_STORAGE_WRITER_H
