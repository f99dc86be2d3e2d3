#ifndef MLAC_PASSES_LOWERING_CPU_HOSTPRODUCT_H
#define MLAC_PASSES_LOWERING_CPU_HOSTPRODUCT_H

#include "dialect/Tile/Tile.h"

namespace mlac {

/// Emits loops over `[0, sizes)` in `steps`, around `body`.
void emitLoops(Emitter &b, llvm::ArrayRef<int64_t> sizes,
               llvm::ArrayRef<int64_t> steps,
               llvm::function_ref<void(mlir::ValueRange)> body);

/// Emits `op` on memrefs. `acc` is null if the op has none.
void emitHostProduct(Emitter &b, tile::ContractOp op, mlir::Value lhs,
                     mlir::Value rhs, mlir::Value acc, mlir::Value result);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_CPU_HOSTPRODUCT_H
