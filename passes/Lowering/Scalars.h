// What GPU and host kernels lower alike.

#ifndef MLAC_PASSES_LOWERING_SCALARS_H
#define MLAC_PASSES_LOWERING_SCALARS_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/GpuTarget.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlac {

/// Fails unless a launch could pass each of `kernel`'s arguments, and no pure
/// op reads one that the kernel writes.
mlir::LogicalResult verifyArguments(tile::KernelOp kernel);

/// Replaces `kernel` with a function of the same name, arguments and body.
mlir::func::FuncOp convertToFunction(tile::KernelOp kernel);

struct BlockNumbers {
  mlir::Value id, count, rank;
};

/// Replaces the scalar `mla_tile` ops in `function`. `gpu` is null on the host.
void lowerScalarOps(mlir::func::FuncOp function, BlockNumbers block,
                    const GpuTarget *gpu);

/// The steps of `lowerScalarOps`: atomics and fences; shared tables, thread
/// numbers and shuffles; and the search in a prefix sum.
void lowerAtomics(mlir::func::FuncOp function, const GpuTarget *gpu);
void lowerThreadOps(mlir::func::FuncOp function, const GpuTarget *gpu);
void lowerSeek(tile::SeekOp op, const GpuTarget *gpu);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_SCALARS_H
