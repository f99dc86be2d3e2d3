#include "passes/Tiling/Plan/PlanReduce.h"

#include "dialect/MLA/RowProgram.h"
#include "mlir/Transforms/RegionUtils.h"
#include "passes/Prepare/Factors.h"
#include "passes/Tiling/Lists/PlanLists.h"
#include "passes/Tiling/Plan/PlanReader.h"
#include "passes/Tiling/TileReduce.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

static void launchVariant(Plan &plan, const Reader &ofPlan,
                          const Variant &variant, const Partials &partials,
                          Value round = nullptr) {
  ScheduleAttr schedule = variant.attr.getSchedule();
  variant.launch(plan, [&](Kernel &kernel, Value work) {
    Reader reader(kernel, ofPlan);
    Partials own = partials.passTo(kernel);
    describeReduction(reader, schedule)
        .forEachItem(variant.planned, work, own.splits,
                     round ? kernel.b.toI32(kernel.receive(round)) : Value(),
                     [&](const Item &item) {
                       emitReductionItem(reader, item, schedule, own);
                     });
  });
}

/// With feature vectors of `type`.
static Partials addPartials(Plan &plan, mla::OnlineReduceOp op,
                            const SplitSizes &sizes, Type type) {
  Emitter &b = plan.getEmitter();
  Value teams = b.toIndex(sizes.teams);
  Value rows = b.mul(b.mul(teams, b.toIndex(sizes.unitRows)), 2);
  auto addRows = [&](int64_t width, Type element) {
    return plan.addWorkspace({rows, b.index(width)}, element);
  };
  Partials partials;
  for (Value state :
       llvm::make_filter_range(op.getState(), mla::isFeatureVector)) {
    int64_t width = mla::padWidth(mla::getWidth(state));
    Value elements = addRows(width, type);
    partials.vectors.push_back(
        {elements, type.isF16()
                       ? addRows(width / mla::kWidthGranule, b.getF32Type())
                       : Value()});
  }
  if (size_t count = op.getState().size() - partials.vectors.size())
    partials.scalars = addRows(count, b.getF32Type());
  partials.splits =
      plan.addWorkspace({teams, b.index(kSplitFields)}, b.getI32Type());
  return partials;
}

/// Copies `op` and what it needs to `inner`. Values that the plan holds become
/// arguments of that block, and go on `inputs`.
static void copySlice(Operation *op, const Scope &scope, OpBuilder &inner,
                      IRMapping &copies, SmallVectorImpl<Value> &inputs) {
  SetVector<Value> needed(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), needed);
  for (Value value : needed) {
    if (copies.contains(value))
      continue;
    if (!scope[value]) {
      copySlice(value.getDefiningOp(), scope, inner, copies, inputs);
      continue;
    }
    inputs.push_back(scope[value]);
    copies.map(value, inner.getInsertionBlock()->addArgument(value.getType(),
                                                             value.getLoc()));
  }
  inner.clone(*op, copies);
}

static void addMerge(Plan &plan, const Reader &reader, const Partials &partials,
                     const SplitSizes &sizes) {
  if (matchPattern(sizes.teams, m_Zero()))
    return;
  mla::OnlineReduceOp op = reader.op;
  const Scope &scope = plan.getScope();
  auto body = std::make_unique<Block>();
  OpBuilder inner(op.getContext());
  inner.setInsertionPointToEnd(body.get());
  IRMapping copies;
  SmallVector<Value> inputs, outputs, yielded;
  copySlice(op, scope, inner, copies, inputs);
  for (Value result : op.getResults())
    if (scope[result]) {
      outputs.push_back(scope[result]);
      yielded.push_back(copies.lookup(result));
    }
  YieldOp::create(inner, op.getLoc(), yielded);
  MergeSplitsOp::create(
      plan.getEmitter(), inputs, outputs, partials.listStates(),
      partials.splits, sizes.teams, sizes.unitRows, sizes.fewUnits,
      reader.listing ? reader.listing->records : Value(), reader.isGrouped())
      .getRegion()
      .push_back(body.release());
}

namespace {

/// The launches of some variants, of which a call runs at most one.
class Launches {
public:
  /// Declares their workspace, which must be outside any loop.
  Launches(Plan &plan, Reader reader, std::vector<Variant> variants);
  void emit() const;

private:
  /// The variants with one type of partial results, which share a merge.
  struct Alike {
    SmallVector<size_t> numbers;
    SplitSizes sizes;
    Partials partials;
    /// Null unless their parts are fixed.
    Value rounds;
  };

  Plan &plan;
  Reader reader;
  std::vector<Variant> variants;
  llvm::MapVector<Type, Alike> splitting;
};

} // namespace

Launches::Launches(Plan &plan, Reader reader, std::vector<Variant> variants)
    : plan(plan), reader(std::move(reader)), variants(std::move(variants)) {
  Emitter &b = plan.getEmitter();
  Value zero = b.i32(0);
  for (auto [number, variant] : llvm::enumerate(this->variants)) {
    PlanWorkOp planned = variant.planned;
    Value isChosen = variant.isChosen;
    if (!planned.getMaySplit() || matchPattern(isChosen, m_Zero()))
      continue;
    Alike &alike = splitting
                       .try_emplace(getPartialType(variant.attr.getSchedule(),
                                                   this->reader.op),
                                    Alike{{}, {zero, zero, zero}})
                       .first->second;
    alike.numbers.push_back(number);
    SplitSizes &sizes = alike.sizes;
    sizes.teams = b.select(isChosen, planned.getSplitTeams(), sizes.teams);
    sizes.unitRows = b.select(isChosen, planned.getUnitRows(), sizes.unitRows);
    if (planned.getPartsOf())
      alike.rounds = b.select(isChosen, planned.getRounds(),
                              alike.rounds ? alike.rounds : zero);
    if (!planned.getSorted())
      sizes.fewUnits =
          b.select(isChosen, planned.getFewUnits(), sizes.fewUnits);
  }
  for (auto &[type, alike] : splitting)
    alike.partials = addPartials(plan, this->reader.op, alike.sizes, type);
}

void Launches::emit() const {
  for (const Variant &variant : variants)
    if (!variant.planned.getMaySplit())
      launchVariant(plan, reader, variant, Partials());
  for (const Alike &alike : llvm::make_second_range(splitting)) {
    auto launch = [&](Value round, Emitter::State) {
      for (size_t number : alike.numbers)
        launchVariant(plan, reader, variants[number], alike.partials, round);
      addMerge(plan, reader, alike.partials, alike.sizes);
    };
    Emitter &host = plan.getEmitter();
    if (alike.rounds)
      host.loop(host.index(0), host.toIndex(alike.rounds), 1, {}, launch);
    else
      launch(nullptr, {});
  }
}

/// The launches that give each sequence to the variant that its size chooses,
/// if the i1 `isDue` holds.
static Launches chooseByHeads(Plan &plan, const Reader &reader, Value isDue) {
  Emitter &host = plan.getEmitter();
  mla::OnlineReduceOp op = reader.op;
  if (matchPattern(isDue, m_Zero()))
    return {plan, reader, {}};
  Value queries =
      op.getBatchInvariant() ? host.i32(1) : reader.countTypicalQueries();
  std::vector<Variant> variants =
      findVariants(reader, host.mul(reader.group, queries), queries,
                   [&](VariantAttr variant) {
                     ScheduleAttr schedule = variant.getSchedule();
                     Workload work = describeReduction(reader, schedule);
                     work.fitsOneCluster =
                         !op.getBatchInvariant() &&
                         variant.getMaxHeads().value_or(INT64_MAX) <=
                             schedule.getHeads() * schedule.getClusterSize();
                     return work;
                   });
  for (Variant &variant : variants)
    variant.isChosen = host.bitAnd(variant.isChosen, isDue);
  return {plan, reader, std::move(variants)};
}

static Launches chooseGrouped(Plan &plan, const Reader &reader,
                              VariantAttr variant) {
  Emitter &host = plan.getEmitter();
  Workload work = describeReduction(reader, variant.getSchedule());
  work.fitsOneCluster = true;
  return {plan,
          reader,
          {{variant, work.plan(), host.less(host.i32(0), reader.listed)}}};
}

void planReduction(Plan &plan, mla::OnlineReduceOp op) {
  requireReader(plan, op);
  if (op->use_empty())
    return;
  for (Value result : op.getResults())
    plan.addOutput(result, {op.getQuery(), "query", 0});

  Emitter &host = plan.getEmitter();
  Reader reader(host, plan.getScope(), op);
  Value always = host.constant(host.getI1Type(), 1);
  auto first = cast<VariantAttr>(cast<ArrayAttr>(op.getScheduleAttr())[0]);
  if (!first.getSchedule().getMaxUnion() || op.getBatchInvariant())
    return chooseByHeads(plan, reader, always).emit();

  ListPlan lists(plan, reader, first.getSchedule());
  chooseByHeads(plan, reader, host.equal(lists.isLong(), 0)).emit();
  if (matchPattern(lists.isLong(), m_Zero()))
    return;
  Launches grouped =
      chooseGrouped(plan, lists.getReader(/*isGrouped=*/true), first);
  Launches listed =
      chooseByHeads(plan, lists.getReader(/*isGrouped=*/false), lists.isLong());
  lists.launch([&] { grouped.emit(); }, [&] { listed.emit(); });
}

} // namespace mlac
