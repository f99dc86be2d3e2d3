// How the ops that store and load rows divide them among blocks.

#ifndef MLAC_PASSES_TILING_STORAGE_ROWGRID_H
#define MLAC_PASSES_TILING_STORAGE_ROWGRID_H

#include "passes/Support/Tiles.h"
#include "passes/Tiling/Plan/Plan.h"

namespace mlac {

/// The rows of a `[tokens, heads?, width]` tensor, cut into blocks.
struct RowGrid {
  mlir::Value countBlocks(Plan &plan) const;

  mla::Axis tokenAxis;
  std::optional<mla::Axis> headAxis;
  int64_t tokens, pieces;
};

/// The rows and columns that one block of a grid works on. Its numbers are i32.
struct RowBlock {
  RowBlock(Emitter &b, const Scope &scope, const RowGrid &grid);

  /// The f32 in a column of one of its rows of `tensor`; 0 past the last token.
  mlir::Value read(mlir::Value tensor, mlir::Value token,
                   mlir::Value column) const;
  /// Its rows of a tensor that has the grid's axes.
  Rows locate() const;
  /// The rows of `cache` that its tokens' `slots` name.
  Rows locate(const mla::Cache &cache, mlir::Value slots) const;
  /// Stores its part of `rows`, divided by the tensor scale `factor` unless
  /// that is null.
  void encode(mlir::Value rows, mlir::Value factor, const mla::Cache &cache,
              llvm::function_ref<Rows()> locate) const;

  Emitter &b;
  const Scope &scope;
  int64_t tokens;
  mlir::Value firstToken, tokenCount, piece;
  /// Null if there is no such axis.
  mlir::Value head;
};

/// `head` is null for a tensor without that axis.
mlir::Value readFloat(Emitter &b, mlir::Value tensor, mlir::Value token,
                      mlir::Value head, mlir::Value column);

} // namespace mlac

#endif // MLAC_PASSES_TILING_STORAGE_ROWGRID_H
