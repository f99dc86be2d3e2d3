#ifndef MLAC_PASSES_TILING_ROWTILE_H
#define MLAC_PASSES_TILING_ROWTILE_H

#include "passes/Support/Tiles.h"

namespace mlac {

/// Which rows of a row program one tile holds. All numbers are i32.
///
/// With rows of `[requests, queries, heads]`, say, a tile may have one request
/// in `fixed`, and a query and a head for each of its rows in `varying`.
struct RowTile {
  /// Emits a number for one of the tile's rows, which count from 0.
  using RowFn = std::function<mlir::Value(mlir::Value row)>;

  int64_t getRank() const { return std::ssize(fixed) + std::ssize(varying); }
  mlir::Value getIndex(int64_t axis, mlir::Value row) const;

  /// A tensor's rows, and the view of it that they are in.
  struct Located {
    mlir::Value tensor;
    Rows rows;
  };
  /// `axes` and `indices` are as `mla.row` has them. Each call emits vectors of
  /// its own, since each gather or scatter has a layout of its own.
  Located locate(Emitter &b, mlir::Value tensor, llvm::ArrayRef<int64_t> axes,
                 mlir::ValueRange indices = {}) const;

  int64_t size;
  /// The leading axes, on which all rows have one index, and the last one or
  /// two.
  llvm::SmallVector<mlir::Value> fixed;
  llvm::SmallVector<RowFn, 2> varying;
  /// An i1 that is false for padding.
  RowFn exists;
  /// For the rows of queries. A position is an index.
  mlir::Value request;
  RowFn getPosition;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_ROWTILE_H
