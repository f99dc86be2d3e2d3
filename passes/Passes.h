// The passes, and the pipeline that runs them in order.

#ifndef MLAC_PASSES_PASSES_H
#define MLAC_PASSES_PASSES_H

#include "dialect/Tile/Tile.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "passes/Support/ResumablePass.h"

namespace mlac {

/// What `mla-outline` leaves in the module.
enum class Outlined { Both, Callers, Programs };

#define GEN_PASS_DECL
#include "passes/Passes.h.inc"

/// The levels that a program passes through.
enum class Level { Tiles, Roles, Placed, Threads, LLVM };

struct PipelineOptions {
  SelectScheduleOptions schedule;
  SplitKOptions splitK;
  /// Whether to run `mla-trace`.
  bool traces = false;
};

/// Adds the passes that take a module down to `level`, from whichever of them
/// last ran on it.
llvm::Error buildPipeline(mlir::OpPassManager &passes,
                          const PipelineOptions &options,
                          Level level = Level::LLVM);

/// Takes out of `module` the programs that `mla-outline` made, as a module to
/// compile. Null if there are none.
mlir::OwningOpRef<mlir::ModuleOp> takePrograms(mlir::ModuleOp module);

/// Makes the passes, and the pipeline as `mla-lower`, available by name.
void registerPasses();

} // namespace mlac

#endif // MLAC_PASSES_PASSES_H
