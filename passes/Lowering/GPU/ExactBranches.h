// An MMA in a branch is an exact fallback (see Numerics/ExactFallback.cpp), so
// is taken to be rare. It must neither slow the loop around it, nor need more
// registers than that loop leaves.

#ifndef MLAC_PASSES_LOWERING_GPU_EXACTBRANCHES_H
#define MLAC_PASSES_LOWERING_GPU_EXACTBRANCHES_H

#include "dialect/Tile/Tile.h"

namespace mlac {

/// If a fallback's condition has a loop-invariant term, gives the loop a copy
/// without the fallback, for when that term is false.
void unswitchExactBranches(tile::KernelOp kernel);

/// The blocks that hold the fallbacks, which outlast the lowering of their
/// tiles.
llvm::SmallVector<mlir::Block *> findExactBranches(tile::RoleOp role);

/// Moves scalar arithmetic up to its operands, so that each part of an MMA's
/// result is used up before the next is computed.
void computeEagerly(mlir::Block *block);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_GPU_EXACTBRANCHES_H
