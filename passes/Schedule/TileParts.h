// Replacing some of a kernel's tiles with the parts that a schedule's `split`
// names.

#ifndef MLAC_PASSES_SCHEDULE_TILEPARTS_H
#define MLAC_PASSES_SCHEDULE_TILEPARTS_H

#include "dialect/Tile/Tile.h"

namespace mlac {

/// Makes `copy`, which is of `original`, work on part number `part`.
using NarrowFn = llvm::function_ref<mlir::LogicalResult(
    mlir::Operation *original, mlir::Operation *copy, size_t part)>;

/// Repeats each op that touches one of `tiles`, once for each of the parts'
/// `names`. Loops carry all the parts instead.
mlir::LogicalResult splitTiles(tile::KernelOp kernel,
                               llvm::ArrayRef<mlir::StringAttr> names,
                               const llvm::DenseSet<mlir::Value> &tiles,
                               NarrowFn narrow);

} // namespace mlac

#endif // MLAC_PASSES_SCHEDULE_TILEPARTS_H
