#ifndef MLAC_PASSES_TILING_PLAN_KERNEL_H
#define MLAC_PASSES_TILING_PLAN_KERNEL_H

#include "dialect/Tile/Tile.h"
#include "passes/Tiling/Scope.h"

namespace mlac {

/// A kernel while its body is emitted, and what its launch will pass.
class Kernel {
public:
  /// `host` is before the launch, and `passed` is for the kernel's arguments.
  Kernel(tile::KernelOp op, Emitter &host, mlir::ValueRange passed = {})
      : b(host.getLoc(), op.getBody(), op.getBody()->begin()), op(op),
        host(host), passed(passed) {}
  /// Drops the arguments that are not used, and returns what the launch passes.
  llvm::SmallVector<mlir::Value> finish();

  /// The kernel's copy of one of the plan's tensors or integers, which may be
  /// null. What the host works out costs a kernel neither time nor registers.
  mlir::Value receive(mlir::Value ofPlan);
  /// The same for a tensor or an index, which emits nothing.
  mlir::Value addArgument(mlir::Value ofPlan);
  /// The reverse. Null unless `own` is an argument.
  mlir::Value getPassed(mlir::Value own);

  tile::KernelOp getOp() const { return op; }
  Emitter &getHost() const { return host; }

  Emitter b;
  Scope scope;

private:
  tile::KernelOp op;
  Emitter &host;
  /// What the launch passes for each argument.
  llvm::SmallVector<mlir::Value> passed;
};

/// Adds a kernel of `function` to `kernels`, and its launch at `host`, unless
/// `blocks` is always 0. `label` names it in reports, and `schedule` may be
/// null.
void launchKernel(Emitter &host, llvm::StringRef function,
                  mlir::ModuleOp kernels, const llvm::Twine &label,
                  tile::ScheduleAttr schedule, mlir::Value blocks,
                  llvm::function_ref<void(Kernel &)> emitBody);

} // namespace mlac

#endif // MLAC_PASSES_TILING_PLAN_KERNEL_H
