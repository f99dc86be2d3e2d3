// A product in a branch is taken to be rare. It must neither slow the loop
// around it, nor need more registers than that loop leaves.

#ifndef MLAC_PASSES_LOWERING_GPU_EXACTBRANCHES_H
#define MLAC_PASSES_LOWERING_GPU_EXACTBRANCHES_H

#include "dialect/Tile/Tile.h"

namespace mlac {

/// Where a rare product's condition has a part that its loop does not change,
/// gives the loop a copy without the product, for when that part is false.
void unswitchExactBranches(tile::KernelOp kernel);

/// The blocks that hold them, which outlast the lowering of their tiles.
llvm::SmallVector<mlir::Block *> findExactBranches(tile::RoleOp role);

/// Moves scalar arithmetic up to its operands, so that each part of a product's
/// result is used up before the next is computed.
void computeEagerly(mlir::Block *block);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_GPU_EXACTBRANCHES_H
