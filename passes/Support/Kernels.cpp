#include "passes/Support/Kernels.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

LogicalResult forEachKernel(Operation *root,
                            function_ref<LogicalResult(KernelOp)> transform) {
  return success(llvm::all_of(collect<KernelOp>(root), [&](KernelOp kernel) {
    return succeeded(transform(kernel));
  }));
}

LogicalResult forEachGpuKernel(
    Operation *root,
    function_ref<LogicalResult(KernelOp, const GpuTarget &)> transform) {
  return forEachKernel(root, [&](KernelOp kernel) -> LogicalResult {
    const Target *target = getTarget(kernel);
    if (!target)
      return failure();
    if (!target->asGpu())
      return kernel.emitError() << "this pass needs a GPU, but the target is '"
                                << target->getName() << "'";
    return transform(kernel, *target->asGpu());
  });
}

LogicalResult forEachScheduledKernel(
    Operation *root,
    function_ref<LogicalResult(KernelOp, ScheduleAttr)> transform) {
  return forEachKernel(root, [&](KernelOp kernel) -> LogicalResult {
    if (!kernel.getScheduleAttr())
      return success();
    return transform(kernel, kernel.getScheduleAttr());
  });
}

const Target *getTarget(Operation *op) {
  for (Operation *scope = op; scope; scope = scope->getParentOp()) {
    auto name = scope->getAttrOfType<StringAttr>(TileDialect::kTargetAttr);
    if (!name)
      continue;
    llvm::Expected<const Target &> target = Target::lookup(name);
    if (target)
      return &*target;
    emitError(scope->getLoc(), llvm::toString(target.takeError()));
    return nullptr;
  }
  emitError(op->getLoc()) << "no enclosing module has a '"
                          << TileDialect::kTargetAttr << "' attribute";
  return nullptr;
}

SmallVector<StageOp> findStages(Operation *root, StringRef pattern) {
  return llvm::filter_to_vector(collect<StageOp>(root), [&](StageOp stage) {
    return stage.matches(pattern);
  });
}

FailureOr<SmallVector<scf::ForOp>> getTokenLoops(Operation *root) {
  SmallVector<scf::ForOp> loops =
      llvm::filter_to_vector(collect<scf::ForOp>(root), isTokenLoop);
  for (scf::ForOp loop : loops) {
    if (!matchPattern(loop.getLowerBound(), m_Zero()) ||
        !matchPattern(loop.getStep(), m_One()))
      return loop.emitError("a token loop must count from 0 in steps of 1");
    for (Operation &op : loop.getBody()->without_terminator())
      if (!isa<StageOp>(op))
        return op.emitOpError("is in a token loop, but not in a stage");
  }
  return loops;
}

void forEachForwardedTile(Operation *root,
                          function_ref<void(Value, Value)> tie) {
  auto tieAll = [&](ValueRange names, ValueRange others) {
    for (auto [name, other] : llvm::zip(names, others))
      if (getTileType(name.getType()))
        tie(name, other);
  };
  root->walk([&](Operation *op) {
    if (isa<scf::YieldOp, YieldOp>(op) &&
        !isa<MapOp, SeekOp>(op->getParentOp()))
      tieAll(op->getOperands(), op->getParentOp()->getResults());
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      tieAll(loop.getInitArgs(), loop.getResults());
      tieAll(loop.getRegionIterArgs(), loop.getResults());
    }
  });
}

int64_t getColumnSpan(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return reduce.getGroup();
  auto swap = dyn_cast<SwapColumnsOp>(op);
  return swap ? 2 * swap.getDistance() : 0;
}

bool onlyComputes(Operation *op) {
  auto effects = getEffectsRecursively(op);
  return effects && llvm::all_of(*effects, [](const auto &instance) {
           return isa<MemoryEffects::Allocate>(instance.getEffect()) &&
                  getTileType(instance.getValue().getType());
         });
}

ChannelOp getChannel(Value slot) {
  if (auto op = slot.getDefiningOp<SlotOp>())
    for (Operation *user : op.getRing().getUsers())
      if (auto channel = dyn_cast<ChannelOp>(user))
        return channel;
  return nullptr;
}

void simplify(FunctionOpInterface function) {
  Block &entry = function.front();
  auto constants = collect<arith::ConstantOp>(function);
  for (arith::ConstantOp constant : llvm::reverse(constants))
    if (constant != &entry.front() &&
        constant->getParentWithTrait<OpTrait::IsIsolatedFromAbove>() ==
            function)
      constant->moveBefore(&entry, entry.begin());
  IRRewriter rewriter(function);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
  eraseDeadOps(function);
}

void eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    // An empty stage stays, since a schedule names it.
    if (op != root && !isa<StageOp, scf::ForOp>(op) && isOpTriviallyDead(op))
      op->erase();
  });
}

} // namespace mlac
