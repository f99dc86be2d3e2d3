// Expands `mla_tile.plan_work` on the host, and `mla_tile.for_each_item` in the
// kernel that receives its result.

#include "mlir/IR/IRMapping.h"
#include "passes/Passes.h"
#include "passes/Support/Kernels.h"
#include "passes/Tiling/Work/Reciprocals.h"
#include "passes/Tiling/Work/Work.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_DISTRIBUTEWORK
#include "passes/Passes.h.inc"

namespace {
/// What the host works out for one `mla_tile.plan_work`.
struct Division {
  Units units;
  Grid grid;
};
} // namespace

static Division expand(Emitter &host, PlanWorkOp op) {
  host.setLoc(op.getLoc());
  host.setInsertionPoint(op);
  Units units(Workload{.b = host,
                       .schedule = op.getSchedule(),
                       .sequences = op.getSequences(),
                       .typicalRows = op.getRows(),
                       .maxLength = op.getLength(),
                       .haveEqualRows = op.getEqualRows(),
                       .haveEqualLengths = op.getEqualLengths(),
                       .fitsOneCluster = op.getOneCluster(),
                       .maySplit = op.getMaySplit(),
                       .mustBalance = op.getMustBalance(),
                       .isMerged = op.getMerged(),
                       .isSorted = op.getSorted()});
  Grid grid(units);
  op.getBlocks().replaceAllUsesWith(host.mul(
      host.mul(grid.teams, units.teamSize), op.getSchedule().getClusterSize()));
  op.getSplitTeams().replaceAllUsesWith(
      host.select(grid.isStreamK, grid.teams, 0));
  op.getUnitRows().replaceAllUsesWith(units.rows);
  op.getFewUnits().replaceAllUsesWith(host.select(
      host.bitAnd(grid.isStreamK, grid.hasFewUnits), units.bound, 0));
  return {units, grid};
}

static LogicalResult expand(Kernel &kernel, ForEachItemOp op,
                            const Division &ofPlan) {
  const Units &planned = ofPlan.units;
  if (planned.isMerged != bool(op.getSplits()))
    return op.emitOpError("expects 'splits' if, and only if, its work is "
                          "'merged'");
  Emitter &b = kernel.b;
  b.setLoc(op.getLoc());
  b.setInsertionPoint(op);
  auto measure = [&](Value sequence) -> Workload::Size {
    Block &body = op.getMeasure().front();
    IRMapping copies;
    copies.map(body.getArgument(0), sequence);
    for (Operation &inner : body.without_terminator())
      b.clone(inner, copies);
    ValueRange size = body.getTerminator()->getOperands();
    return {copies.lookupOrDefault(size[0]), copies.lookupOrDefault(size[1])};
  };
  Units units(kernel, planned, op.getSequences(), op.getLength(), op.getNote(),
              measure);
  emitItems(units, Grid(kernel, ofPlan.grid), op.getSplits(),
            [&](const Item &item) {
              Block &body = op.getItem().front();
              body.getTerminator()->erase();
              for (auto [argument, value] :
                   llvm::zip(body.getArguments(),
                             std::array{item.sequence, item.firstRow,
                                        item.lastRow, item.begin, item.end,
                                        item.isWhole, item.partialRow}))
                argument.replaceAllUsesWith(value);
              b.getInsertionBlock()->getOperations().splice(
                  b.getInsertionPoint(), body.getOperations());
            });
  op.erase();
  return success();
}

static LogicalResult distributeWork(func::FuncOp plan,
                                    SymbolTableCollection &symbols) {
  Emitter host(plan.getLoc(), plan.getContext());
  SmallVector<PlanWorkOp> ops = collect<PlanWorkOp>(plan);
  DenseMap<Value, Division> divisions;
  for (PlanWorkOp op : ops)
    divisions.try_emplace(op.getWork(), expand(host, op));

  DenseSet<Operation *> seen;
  for (LaunchOp launch : collect<LaunchOp>(plan)) {
    auto op =
        symbols.lookupNearestSymbolFrom<KernelOp>(launch, launch.getKernel());
    if (!op)
      continue;
    // A kernel's arguments change with its launch's.
    if (!seen.insert(op).second)
      return launch.emitOpError("launches a kernel that another launch does");
    host.setLoc(launch.getLoc());
    host.setInsertionPoint(launch);
    Kernel kernel(op, host, launch.getArguments());
    for (ForEachItemOp items : collect<ForEachItemOp>(op)) {
      auto found = divisions.find(kernel.getPassed(items.getWork()));
      if (found == divisions.end())
        return items.emitOpError("expects its launch to pass the result of "
                                 "'mla_tile.plan_work'");
      if (failed(expand(kernel, items, found->second)))
        return failure();
    }
    divideByReciprocals(kernel);
    launch.getArgumentsMutable().assign(kernel.finish());
  }
  simplify(plan);
  return success();
}

namespace {

struct DistributeWorkPass : impl::DistributeWorkBase<DistributeWorkPass> {
  void transform() override {
    SymbolTableCollection symbols;
    for (auto plan : getOperation().getOps<func::FuncOp>())
      if (holds<LaunchOp>(plan) && failed(distributeWork(plan, symbols)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace mlac
