// Expands `mla_tile.plan_work` on the host, and `mla_tile.for_each_item` in the
// kernel that receives its result.

#include "mlir/IR/IRMapping.h"
#include "passes/Passes.h"
#include "passes/Support/Kernels.h"
#include "passes/Tiling/Work/FixedParts.h"
#include "passes/Tiling/Work/Reciprocals.h"
#include "passes/Tiling/Work/Work.h"
#include <variant>

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_DISTRIBUTEWORK
#include "passes/Passes.h.inc"

namespace {
/// What the host works out for one `mla_tile.plan_work`.
struct Division {
  Units units;
  std::variant<Grid, FixedParts> scheme;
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
                       .isSorted = op.getSorted(),
                       .rowsPerKey = op.getRowsPerKey(),
                       .partLength = op.getPartsOf()});
  auto replace = [&](Value teams, Value splitTeams, Value fewUnits,
                     Value rounds) {
    Value blocks = host.mul(host.mul(teams, units.teamSize),
                            op.getSchedule().getClusterSize());
    for (auto [result, value] : llvm::zip_equal(
             op.getResults().drop_front(),
             std::array{blocks, splitTeams, units.rows, fewUnits, rounds}))
      result.replaceAllUsesWith(value);
  };
  if (units.partLength) {
    FixedParts fixed(units);
    Value slots = host.mul(fixed.perRound, fixed.parts);
    std::optional<int64_t> resident = op.getSchedule().getResident();
    replace(resident ? host.min(slots, countTeams(units, *resident)) : slots,
            slots, fixed.perRound, fixed.rounds);
    return {units, fixed};
  }
  Grid grid(units);
  replace(grid.teams, host.select(grid.isStreamK, grid.teams, 0),
          host.select(host.bitAnd(grid.isStreamK, grid.hasFewUnits),
                      units.bound, 0),
          host.i32(1));
  return {units, grid};
}

static LogicalResult expand(Kernel &kernel, ForEachItemOp op,
                            const Division &ofPlan) {
  const Units &planned = ofPlan.units;
  if (planned.isMerged != bool(op.getSplits()))
    return op.emitOpError("expects 'splits' if, and only if, its work is "
                          "'merged'");
  if (planned.partLength.has_value() != bool(op.getRound()))
    return op.emitOpError("expects 'round' if, and only if, its work has "
                          "'parts_of'");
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
  auto emitItem = [&](const Item &item) {
    Block &body = op.getItem().front();
    body.getTerminator()->erase();
    for (auto [argument, value] : llvm::zip(
             body.getArguments(),
             std::array{item.sequence, item.firstRow, item.lastRow, item.begin,
                        item.end, item.isWhole, item.partialRow}))
      argument.replaceAllUsesWith(value);
    b.getInsertionBlock()->getOperations().splice(b.getInsertionPoint(),
                                                  body.getOperations());
  };
  if (const auto *fixed = std::get_if<FixedParts>(&ofPlan.scheme))
    FixedParts(kernel, *fixed)
        .emitItems(units, op.getRound(), op.getSplits(), emitItem);
  else
    emitItems(units, Grid(kernel, std::get<Grid>(ofPlan.scheme)),
              op.getSplits(), emitItem);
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
