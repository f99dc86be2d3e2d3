// What GPU and host kernels lower alike.

#ifndef MLAC_PASSES_LOWERING_SCALARS_H
#define MLAC_PASSES_LOWERING_SCALARS_H

#include "dialect/Tile/Tile.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlac {

/// Fails unless a launch could pass each of `kernel`'s arguments.
mlir::LogicalResult verifyArguments(tile::KernelOp kernel);

/// Replaces `kernel` with a function of the same name, arguments and body.
mlir::func::FuncOp convertToFunction(tile::KernelOp kernel);

/// Replaces the scalar `mla_tile` ops in `function`, whose tensors are in
/// `memorySpace`.
void lowerScalarOps(mlir::func::FuncOp function, mlir::Value blockId,
                    mlir::Value blockCount,
                    mlir::Attribute memorySpace = nullptr);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_SCALARS_H
