// The host's side of `mla.attention`.

#include "passes/Tiling/PlanAttention.h"

#include "passes/Tiling/MergeSplits.h"
#include "passes/Tiling/PlanReader.h"
#include "passes/Tiling/TileAttention.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// The sizes of `mla.combine`'s operands are the query's.
static void requireCombine(Plan &plan, mla::AttentionOp op) {
  auto combine = cast<mla::CombineOp>(*op.getOut().user_begin());
  SmallVector<mla::AxisMatch> matches;
  for (mla::AxisMatch match : combine.getAxisMatches()) {
    if (match.axis.tensor.getDefiningOp() == op)
      continue;
    match.reference = {op.getQuery(), "query", match.reference.index - 1};
    matches.push_back(match);
  }
  plan.requireMatches(matches);
}

static Type getPartialType(const Variant &variant) {
  Type type = variant.attr.getSchedule().getPartials();
  return type ? type : Float32Type::get(variant.attr.getContext());
}

static void launchVariant(Plan &plan, const Reader &ofPlan,
                          const Variant &variant, const Partials &partials) {
  ScheduleAttr schedule = variant.attr.getSchedule();
  variant.launch(plan, [&](Kernel &kernel) {
    Reader reader(kernel, ofPlan);
    Units units(kernel, describeAttention(reader, schedule), variant.units);
    Partials own = partials.passTo(kernel);
    emitItems(units, Grid(kernel, variant.grid), own.splits,
              [&](const Item &item) {
                emitAttentionItem(reader, item, schedule, own);
              });
  });
}

/// Launches `variants`, which have one type of partial results, and what merges
/// their split rows.
static void launchSplit(Plan &plan, const Reader &reader,
                        ArrayRef<const Variant *> variants) {
  Emitter &b = plan.getEmitter();
  Value zero = b.i32(0);
  SplitSizes sizes{zero, zero, zero};
  for (const Variant *variant : variants) {
    Value splits = b.bitAnd(variant->isChosen, variant->grid.isBalanced);
    sizes = {b.select(splits, variant->grid.teams, sizes.teams),
             b.select(splits, variant->units.rows, sizes.unitRows),
             b.select(b.bitAnd(splits, variant->grid.hasFewUnits),
                      variant->units.bound, sizes.fewUnits)};
  }
  Value teams = b.toIndex(sizes.teams);
  Value rows = b.mul(b.mul(teams, b.toIndex(sizes.unitRows)), 2);
  int64_t width = cast<mla::AttentionOp>(reader.op).getValueWidth();
  Type type = getPartialType(*variants.front());
  Partials partials{
      plan.addWorkspace({rows, b.index(width)}, type),
      type.isF16()
          ? plan.addWorkspace({rows, b.index(width / mla::kWidthGranule)},
                              b.getF32Type())
          : Value(),
      plan.addWorkspace({rows, b.index(Partials::kFields)}, b.getF32Type()),
      plan.addWorkspace({teams, b.index(kSplitFields)}, b.getI32Type())};
  for (const Variant *variant : variants)
    launchVariant(plan, reader, *variant, partials);
  launchMerge(plan, reader, partials, sizes);
}

void planAttention(Plan &plan, mla::AttentionOp op) {
  requireReader(plan, op);
  if (op.isSplit())
    requireCombine(plan, op);
  Results results = Results::of(op);
  auto returned = llvm::filter_to_vector(
      std::array{results.out, results.lse, results.maxLogits},
      [](Value result) { return result && !result.use_empty(); });
  if (returned.empty())
    return;
  for (Value result : returned)
    plan.addOutput(result, {op.getQuery(), "query", 0});

  Emitter &host = plan.getEmitter();
  Reader reader(host, plan.getScope(), op);
  Value queries =
      op.getBatchInvariant() ? host.i32(1) : reader.countTypicalQueries();
  std::vector<Variant> variants =
      findVariants(reader, host.mul(reader.group, queries), queries,
                   [&](VariantAttr variant) {
                     ScheduleAttr schedule = variant.getSchedule();
                     Workload work = describeAttention(reader, schedule);
                     work.fitsOneCluster =
                         !op.getBatchInvariant() &&
                         variant.getMaxHeads().value_or(INT64_MAX) <=
                             schedule.getHeads() * schedule.getClusterSize();
                     return work;
                   });
  llvm::MapVector<Type, SmallVector<const Variant *>> splitting;
  for (const Variant &variant : variants) {
    if (variant.units.maySplit)
      splitting[getPartialType(variant)].push_back(&variant);
    else
      launchVariant(plan, reader, variant, Partials());
  }
  for (const auto &alike : llvm::make_second_range(splitting))
    launchSplit(plan, reader, alike);
}

} // namespace mlac
