// The host's side of `mla.attention`. Each variant has a launch, which has no
// blocks unless the call chooses it.

#include "passes/Tiling/PlanAttention.h"

#include "passes/Tiling/TileAttention.h"
#include "passes/Tiling/TileCombine.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlac::tile;
using llvm::formatv;

namespace mlac {

/// Leaves room in an i32 for the cost of them all.
constexpr int64_t kMaxRows = int64_t(1) << 28;

static void requireView(Plan &plan, mla::GatherKVOp view) {
  if (Value offsets = view.getOffsets())
    plan.requireCountable("requests", {offsets, "", 0, /*surplus=*/1});
  plan.requireMatches(view.getAxisMatches());
  plan.requireCache(view.getStorage());
  if (view.getIndices())
    plan.requireCountable("slots", view.getSlotAxis());
  if (Value table = view.getTable())
    plan.requireCountable("pages", mla::Axis::fromEnd(table, "", 1));
}

static void requireOperands(Plan &plan, mla::AttentionOp op) {
  Emitter &b = plan.getEmitter();
  SmallVector<mla::GatherKVOp> views = mla::getGathers(op.getView());
  if (op.getQueryOffsets())
    plan.requireCountable("requests", *op.getRequestAxis());
  for (mla::GatherKVOp view : views)
    requireView(plan, view);
  plan.requireMatches(op.getAxisMatches());

  std::string query = plan.getName(op.getQuery());
  plan.requireCountable("heads", op.getHeadAxis());
  Value heads = plan.getSize(op.getHeadAxis());
  Value kvHeads = plan.getSize(views.front().getKVHeadAxis());
  plan.require(b.equal(b.rem(heads, kvHeads), 0),
               formatv("the {{0} heads of '{0}' are not a multiple of the {{1} "
                       "KV heads of '{1}'",
                       query, plan.getName(views.front().getCache())),
               {heads, kvHeads});
  Value queries = plan.getSize(op.getQueryAxis());
  if (std::optional<mla::Axis> axis = op.getRequestAxis())
    queries = op.isBatched() ? b.mul(queries, plan.getSize(*axis))
                             : b.max(queries, plan.getSize(*axis));
  Value rows = b.mul(queries, heads);
  plan.require(b.atLeast(b.index(kMaxRows), rows),
               formatv("the queries of '{0}' have {{0} heads in all, but the "
                       "limit is {1}",
                       query, kMaxRows),
               rows);
}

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

namespace {
struct Variant {
  VariantAttr attr;
  Units units;
  Grid grid;
  /// An i1.
  Value isChosen;

  Type getPartialType() const {
    Type type = attr.getSchedule().getPartials();
    return type ? type : Float32Type::get(attr.getContext());
  }
};
} // namespace

static std::vector<Variant> findVariants(const Attention &attention) {
  Emitter &b = attention.b;
  Value rows = attention.op.getBatchInvariant() ? attention.group
                                                : attention.countTypicalRows();
  Value hasWork = b.less(b.i32(0), b.min(attention.countSequences(),
                                         attention.countTypicalRows()));
  std::vector<Variant> variants;
  int64_t served = 0;
  for (auto attr : cast<ArrayAttr>(attention.op.getScheduleAttr())
                       .getAsRange<VariantAttr>()) {
    Value isChosen = b.less(b.i32(served), rows);
    // However many queries there are, a sequence has a group's rows.
    std::optional<int64_t> group = getConstantIntValue(attention.group);
    served = attr.getMaxHeads().value_or(kMaxCount);
    if (served < kMaxCount)
      isChosen = b.bitAnd(isChosen, b.atLeast(b.i32(served), rows));
    if (matchPattern(isChosen, m_Zero()) || group.value_or(0) > served)
      continue;
    Units units(attention, attr.getSchedule());
    variants.push_back({attr, units, Grid(units), b.bitAnd(isChosen, hasWork)});
  }
  return variants;
}

static void launchVariant(Plan &plan, const Variant &variant,
                          const Partials &partials) {
  Emitter &host = plan.getEmitter();
  ScheduleAttr schedule = variant.attr.getSchedule();
  std::string label = variant.attr.getName().str();
  if (std::optional<int64_t> heads = variant.attr.getMaxHeads())
    label += formatv(" (to {0} heads)", *heads);
  Value blocks = host.mul(host.mul(variant.grid.teams, variant.units.teamSize),
                          schedule.getClusterSize());
  auto emitBody = [&](Kernel &kernel) {
    Attention attention(kernel, variant.units.attention);
    Units units(kernel, attention, variant.units);
    Partials own = partials.passTo(kernel);
    emitItems(
        units, Grid(kernel, variant.grid), own.splits,
        [&](const Item &item) { emitAttentionItem(item, schedule, own); });
  };
  plan.launch(label, schedule,
              host.toIndex(host.select(variant.isChosen, blocks, 0)), emitBody);
}

/// Launches `variants`, which have one type of partial results, and what merges
/// their split rows.
static void launchSplit(Plan &plan, const Attention &attention,
                        ArrayRef<const Variant *> variants) {
  Emitter &b = plan.getEmitter();
  Value zero = b.i32(0);
  SplitSizes sizes{zero, zero, zero};
  for (const Variant *variant : variants) {
    Value splits = b.bitAnd(variant->isChosen, variant->grid.isBalanced);
    sizes = {b.select(splits, variant->grid.teams, sizes.teams),
             b.select(splits, variant->units.rows, sizes.unitRows),
             b.select(splits, variant->units.bound, sizes.units)};
  }
  Value teams = b.toIndex(sizes.teams), slots = b.index(2);
  Value rows = b.mul(teams, b.toIndex(sizes.unitRows));
  Partials partials{
      plan.addWorkspace({slots, rows, b.index(attention.op.getValueWidth())},
                        variants.front()->getPartialType()),
      plan.addWorkspace({slots, b.index(Partials::kFields), rows},
                        b.getF32Type()),
      plan.addWorkspace({b.index(kSplitFields), teams}, b.getI32Type())};
  for (const Variant *variant : variants)
    launchVariant(plan, *variant, partials);
  launchMerge(plan, attention, partials, sizes);
}

void planAttention(Plan &plan, mla::AttentionOp op) {
  requireOperands(plan, op);
  if (op.isSplit())
    requireCombine(plan, op);
  Results results = Results::of(op);
  auto returned = llvm::filter_to_vector(
      std::array{results.out, results.lse, results.maxLogits},
      [&](Value result) { return plan.isReturned(result); });
  if (returned.empty())
    return;
  for (Value result : returned)
    plan.addOutput(result, {op.getQuery(), "query", 0});

  Attention attention(plan.getEmitter(), plan.getScope(), op);
  std::vector<Variant> variants = findVariants(attention);
  llvm::MapVector<Type, SmallVector<const Variant *>> splitting;
  for (const Variant &variant : variants) {
    if (variant.units.maySplit)
      splitting[variant.getPartialType()].push_back(&variant);
    else
      launchVariant(plan, variant, Partials());
  }
  for (const auto &alike : llvm::make_second_range(splitting))
    launchSplit(plan, attention, alike);
}

} // namespace mlac
