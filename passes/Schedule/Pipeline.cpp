// Software pipelining of token loops.
//
// Here a *trip* is an iteration of the new loop, and an *iteration* one of the
// old loop. Trip t runs each step for iteration t + lead. Trips before 0 form
// the prologue. A value that is computed in an earlier trip than it is used in
// is carried around the loop.

#include "mlir/Transforms/RegionUtils.h"
#include "passes/Passes.h"
#include "passes/Schedule/Steps.h"
#include "passes/Support/Diagnostics.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_PIPELINE
#include "passes/Passes.h.inc"

/// Whether `op` may run early, or for a trip that never comes.
static bool isHarmless(Operation *op) {
  return isSpeculatable(op) && onlyComputes(op);
}

namespace {

class LoopPipeliner {
public:
  LoopPipeliner(scf::ForOp loop, const Steps &steps);
  void run();

private:
  /// One of the old loop's values, in the iteration that is this far past the
  /// current trip.
  using Instance = std::pair<Value, int64_t>;

  void findCarried();
  void emitPrologue();
  void emitSteadyLoop();
  void emitLastTrip();
  void emitStep(const Step &step, int64_t ahead, Value trip, bool mayBePastEnd);
  SmallVector<Value> lookUpCarried(int64_t shift);
  void bindCarried(ValueRange carriedValues);

  scf::ForOp loop;
  const Steps &steps;
  Emitter b;
  /// Whether the last trip follows the loop, without the steps that lead. An
  /// MMA that leads then needs no guard.
  bool peeled;
  SmallVector<Instance> carried;
  DenseMap<Instance, Value> values;
};

} // namespace

LoopPipeliner::LoopPipeliner(scf::ForOp loop, const Steps &steps)
    : loop(loop), steps(steps), b(loop.getLoc(), loop),
      peeled(llvm::any_of(steps.get(), [](const Step &step) {
        return step.lead > 0 && step.multiplies();
      })) {}

void LoopPipeliner::run() {
  findCarried();
  emitPrologue();
  emitSteadyLoop();
  if (peeled)
    emitLastTrip();
  for (auto [argument, result] :
       llvm::zip(loop.getRegionIterArgs(), loop.getResults()))
    result.replaceAllUsesWith(values.at({argument, peeled}));
  loop.erase();
}

void LoopPipeliner::findCarried() {
  llvm::MapVector<Value, int64_t> lastUse;
  for (Value argument : loop.getRegionIterArgs())
    lastUse[argument] = peeled;
  for (const Step &step : steps.get())
    for (Value input : step.inputs) {
      int64_t &lead = lastUse.try_emplace(input, step.lead).first->second;
      lead = std::min(lead, step.lead);
    }
  for (auto [value, lead] : lastUse)
    for (int64_t ahead = lead; ahead < steps.getLead(value); ++ahead)
      carried.emplace_back(value, ahead);
}

SmallVector<Value> LoopPipeliner::lookUpCarried(int64_t shift) {
  return llvm::map_to_vector(carried, [&](Instance instance) {
    return values.at({instance.first, instance.second + shift});
  });
}

void LoopPipeliner::bindCarried(ValueRange carriedValues) {
  values.clear();
  for (auto [instance, value] : llvm::zip(carried, carriedValues))
    values[instance] = value;
}

/// Moves `op` and what it needs to before `stage`, if nothing impure is among
/// that.
static bool hoist(Operation *op, StageOp stage) {
  if (op->getBlock() != stage->getBlock() || op->isBeforeInBlock(stage))
    return true;
  SetVector<Value> needed(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), needed);
  if (op == stage || !isHarmless(op) || !llvm::all_of(needed, [&](Value value) {
        return isa<BlockArgument>(value) || hoist(value.getDefiningOp(), stage);
      }))
    return false;
  op->moveBefore(stage);
  return true;
}

/// Moves the ops between `before` and `loop` ahead of the item's other stages,
/// so that their loads are in flight during those.
static void startEarly(Operation *before, scf::ForOp loop) {
  auto stages = loop->getBlock()->getOps<StageOp>();
  if (stages.empty() || loop->isBeforeInBlock(*stages.begin()))
    return;
  for (Operation &op : llvm::make_early_inc_range(llvm::make_range(
           std::next(before->getIterator()), loop->getIterator())))
    hoist(&op, *stages.begin());
}

void LoopPipeliner::emitPrologue() {
  for (auto [argument, initial] :
       llvm::zip(loop.getRegionIterArgs(), loop.getInitArgs()))
    values[{argument, 0}] = initial;
  int64_t longestLead = 0;
  for (const Step &step : steps.get())
    longestLead = std::max(longestLead, step.lead);
  for (int64_t trip = -longestLead; trip < 0; ++trip)
    for (const Step &step : steps.get())
      if (int64_t iteration = trip + step.lead; iteration >= 0) {
        Operation *before = loop->getPrevNode();
        emitStep(step, iteration, loop.getLowerBound(), iteration > 0);
        if (iteration == 0 && step.inputs.empty() &&
            llvm::all_of(step.ops, isHarmless))
          startEarly(before, loop);
      }
}

void LoopPipeliner::emitSteadyLoop() {
  Value end = b.sub(loop.getUpperBound(), peeled);
  auto steady = scf::ForOp::create(
      b, loop.getLowerBound(), end, loop.getStep(), lookUpCarried(0),
      [&](OpBuilder &, Location, Value trip, ValueRange arguments) {
        bindCarried(arguments);
        for (const Step &step : steps.get())
          emitStep(step, step.lead, trip, step.lead > peeled);
        scf::YieldOp::create(b, lookUpCarried(1));
      });
  bindCarried(steady.getResults());
}

void LoopPipeliner::emitLastTrip() {
  Value trip = b.sub(loop.getUpperBound(), 1);
  for (const Step &step : steps.get())
    if (step.lead == 0)
      emitStep(step, 0, trip, /*mayBePastEnd=*/false);
}

/// Emits `body`, which gives `results`, under `condition`. Otherwise the
/// results are seen only by pure steps. Integers are -1: as rows, they load
/// nothing.
static ValueRange emitGuarded(Emitter &b, Value condition, ValueRange results,
                              function_ref<SmallVector<Value>()> body) {
  auto branch = scf::IfOp::create(b, results.getTypes(), condition,
                                  /*addThenBlock=*/true, !results.empty());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, body());
  if (results.empty())
    return {};
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(
      b, llvm::map_to_vector(results, [&](Value result) -> Value {
        auto type = dyn_cast<RankedTensorType>(result.getType());
        if (!type)
          return b.constant(result.getType(), 0);
        return MapOp::create(b, type.getShape(), MapInputs{}, [&](MapScalars) {
          Type element = type.getElementType();
          return b.constant(element, element.isInteger() ? -1 : 1);
        });
      }));
  return branch.getResults();
}

/// The results of `ops` that other ops of `loop` use.
static SmallVector<Value> findOutputs(ArrayRef<Operation *> ops,
                                      scf::ForOp loop) {
  SmallVector<Value> outputs;
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !llvm::is_contained(
                ops, loop.getBody()->findAncestorOpInBlock(*user));
          }))
        outputs.push_back(result);
  return outputs;
}

/// The ops inside a guard, and those after it. Rows that a later trip decodes
/// are fetched after it, since the end of a branch would wait for them.
static std::pair<SmallVector<Operation *>, SmallVector<Operation *>>
divideAtGuard(ArrayRef<Operation *> ops, ValueRange outputs) {
  if (llvm::none_of(outputs.getTypes(), llvm::IsaPred<PackedType>))
    return {llvm::to_vector(ops), {}};
  DenseSet<Operation *> inside;
  for (Operation *op : llvm::reverse(ops))
    if (!isHarmless(op) || llvm::any_of(op->getUsers(), [&](Operation *user) {
          return inside.contains(op->getBlock()->findAncestorOpInBlock(*user));
        }))
      inside.insert(op);
  auto isInside = [&](Operation *op) { return inside.contains(op); };
  return {llvm::filter_to_vector(ops, isInside),
          llvm::filter_to_vector(ops, std::not_fn(isInside))};
}

void LoopPipeliner::emitStep(const Step &step, int64_t ahead, Value trip,
                             bool mayBePastEnd) {
  Value iteration = b.add(trip, ahead);
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), iteration);
  for (Value input : step.inputs)
    mapping.map(input, values.at({input, ahead}));

  auto clone = [&](ArrayRef<Operation *> ops) {
    for (Operation *op : ops)
      b.clone(*op, mapping);
  };
  SmallVector<Value> outputs = findOutputs(step.ops, loop);
  SmallVector<Operation *> unguarded(step.ops);
  if (mayBePastEnd && !llvm::all_of(step.ops, isHarmless)) {
    SmallVector<Operation *> guarded;
    std::tie(guarded, unguarded) = divideAtGuard(step.ops, outputs);
    SmallVector<Value> results = findOutputs(guarded, loop);
    mapping.map(
        results,
        emitGuarded(b, b.less(iteration, loop.getUpperBound()), results, [&] {
          clone(guarded);
          return llvm::map_to_vector(
              results, [&](Value old) { return mapping.lookup(old); });
        }));
  }
  clone(unguarded);

  for (Value old : outputs) {
    Value value = mapping.lookup(old);
    values[{old, ahead}] = value;
    for (auto [argument, next] :
         llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues()))
      if (next == old)
        values[{argument, ahead + 1}] = value;
  }
}

static LogicalResult pipeline(KernelOp kernel) {
  FailureOr<SmallVector<scf::ForOp>> loops = getTokenLoops(kernel);
  if (failed(loops))
    return failure();
  recordStages(kernel);
  for (scf::ForOp loop : *loops) {
    FailureOr<Steps> steps = Steps::take(loop);
    if (failed(steps))
      return failure();
    LoopPipeliner(loop, *steps).run();
  }
  for (StageOp stage : collect<StageOp>(kernel))
    stage.dissolve();
  for (AwaitOp await : collect<AwaitOp>(kernel))
    if (int64_t later = await.countLaterProducts())
      await.setPending(later);
  eraseDeadOps(kernel);
  return success();
}

namespace {

struct PipelinePass : impl::PipelineBase<PipelinePass> {
  void transform() override {
    if (failed(forEachKernel(getOperation(), pipeline)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
