// Which of a block's `mla` ops make one program.

#ifndef MLAC_PASSES_OUTLINING_CHAINS_H
#define MLAC_PASSES_OUTLINING_CHAINS_H

#include "mlir/IR/Operation.h"

namespace mlac {

/// Ops of one block, in order, that may all run where the last one stands.
using Chain = llvm::SmallVector<mlir::Operation *>;

bool isMlaOp(mlir::Operation *op);

/// Whether `op` may change or free memory that an `mla` op reads as a tensor.
bool mayWrite(mlir::Operation *op);

/// Puts each `mla` op of `block` in one chain. Views and attention in parts
/// must have been sunk.
std::vector<Chain> findChains(mlir::Block &block);

} // namespace mlac

#endif // MLAC_PASSES_OUTLINING_CHAINS_H
