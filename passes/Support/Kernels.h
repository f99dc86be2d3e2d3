// Finding kernels, the ops in them and their target. A *token loop* is a
// kernel's main loop, over tiles of keys.

#ifndef MLAC_PASSES_SUPPORT_KERNELS_H
#define MLAC_PASSES_SUPPORT_KERNELS_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/GpuTarget.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlac {

/// Calls `transform` on each kernel in `root`, until it fails.
mlir::LogicalResult forEachKernel(
    mlir::Operation *root,
    llvm::function_ref<mlir::LogicalResult(tile::KernelOp)> transform);

/// The same, for a transformation that needs the kernel's GPU.
mlir::LogicalResult forEachGpuKernel(
    mlir::Operation *root,
    llvm::function_ref<mlir::LogicalResult(tile::KernelOp, const GpuTarget &)>
        transform);

/// The same, for one that obeys a schedule, on the kernels that have one.
mlir::LogicalResult forEachScheduledKernel(
    mlir::Operation *root,
    llvm::function_ref<mlir::LogicalResult(tile::KernelOp, tile::ScheduleAttr)>
        transform);

/// The target of the nearest module that names one. Reports an error and
/// returns null if there is none.
const Target *getTarget(mlir::Operation *op);

/// The ops of type `OpT` in `root`, in the order that they are written.
template <typename OpT>
llvm::SmallVector<OpT> collect(mlir::Operation *root) {
  llvm::SmallVector<OpT> ops;
  root->walk<mlir::WalkOrder::PreOrder>([&](OpT op) { ops.push_back(op); });
  return ops;
}

/// The stages in `root` that a schedule's `pattern` names.
llvm::SmallVector<tile::StageOp> findStages(mlir::Operation *root,
                                            llvm::StringRef pattern);

inline bool isTokenLoop(mlir::scf::ForOp loop) {
  return loop && loop.getUpperBound().getDefiningOp<tile::CountTilesOp>();
}

/// The token loops in `root`. Each must count up from 0 and hold only stages.
mlir::FailureOr<llvm::SmallVector<mlir::scf::ForOp>>
getTokenLoops(mlir::Operation *root);

/// The op inside a stage that gives the stage's result `value`, if any.
template <typename OpT>
OpT getStagedOp(mlir::Value value) {
  auto stage = value.getDefiningOp<tile::StageOp>();
  if (!stage)
    return nullptr;
  return stage.getYielded()[llvm::cast<mlir::OpResult>(value).getResultNumber()]
      .getDefiningOp<OpT>();
}

/// Calls `tie` on each two values that are the same tile under two names, since
/// a loop, branch or stage passes it along.
void forEachForwardedTile(
    mlir::Operation *root,
    llvm::function_ref<void(mlir::Value, mlir::Value)> tie);

/// Whether `root` is or holds an op of one of the types `OpTs`.
template <typename... OpTs>
bool holds(mlir::Operation *root) {
  return root
      ->walk([](mlir::Operation *op) {
        return llvm::isa<OpTs...>(op) ? mlir::WalkResult::interrupt()
                                      : mlir::WalkResult::advance();
      })
      .wasInterrupted();
}

/// How many neighbouring columns of its tile `op` needs in one warp; 0 if it
/// does not combine columns.
int64_t getColumnSpan(mlir::Operation *op);

/// Whether `op` touches no memory. A new tile counts as an allocation, but that
/// is only to keep it apart from others.
bool onlyComputes(mlir::Operation *op);

/// The channel that guards `slot`, or null.
tile::ChannelOp getChannel(mlir::Value slot);

/// Gathers `function`'s constants at its start, merges equal ops and erases
/// dead ones.
void simplify(mlir::FunctionOpInterface function);

/// Erases the ops in `root` that have no effect and no use.
void eraseDeadOps(mlir::Operation *root);

} // namespace mlac

#endif // MLAC_PASSES_SUPPORT_KERNELS_H
