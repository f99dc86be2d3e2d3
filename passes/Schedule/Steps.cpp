#include "passes/Schedule/Steps.h"

#include "passes/Support/Diagnostics.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

FailureOr<Steps> Steps::take(scf::ForOp loop) {
  Steps result(loop);
  for (StageOp stage : llvm::to_vector(loop.getOps<StageOp>()))
    if (failed(result.addStage(stage)))
      return failure();
  std::ranges::sort(result.steps, {}, &Step::order);
  for (auto [index, step] : llvm::enumerate(result.steps))
    for (Operation *op : step.ops)
      result.stepOfOp[op] = index;
  result.chainProducts();
  result.findInputs();
  if (failed(result.verify()))
    return failure();
  return result;
}

/// Where a stage starts to send results from registers: its first `acquire`.
static Operation **findSend(MutableArrayRef<Operation *> ops) {
  auto *acquire = llvm::find_if(ops, llvm::IsaPred<AcquireOp>);
  if (acquire == ops.end() || llvm::any_of(ops, llvm::IsaPred<CopyOp>))
    return ops.end();
  return acquire;
}

LogicalResult Steps::addStage(StageOp stage) {
  auto ops = llvm::to_vector(
      llvm::make_pointer_range(stage.getBody()->without_terminator()));
  std::string name = stage.getName().str();
  int64_t lead = stage.getLead();
  if (std::optional<int64_t> awaited = stage.getAwaited()) {
    auto *half = llvm::find_if(ops, llvm::IsaPred<AwaitOp>);
    if (half != ops.end() && stage.getAwaitedLead() != stage.getLead())
      return emitScheduleError(stage)
             << "stage '" << name << "' leads by " << lead
             << ", so its product must be awaited with that lead";
    if (half == ops.end())
      half = findSend(ops);
    if (half == ops.end())
      return emitScheduleError(stage)
             << "stage '" << name << "' neither multiplies nor sends from "
             << "registers, so there is nothing to await";
    steps.push_back({"await " + name,
                     *awaited,
                     int64_t(stage.getAwaitedLead()),
                     {half, ops.end()}});
    ops.erase(half, ops.end());
  }
  // Stages that the schedule did not place come last.
  int64_t order = stage.getOrder().value_or(INT32_MAX + steps.size());
  steps.push_back({name, order, lead, std::move(ops)});
  stage.dissolve();
  return success();
}

/// An MMA whose accumulator is awaited later takes the future instead.
void Steps::chainProducts() {
  for (MmaOp product : loop.getOps<MmaOp>()) {
    auto await = product.getAcc() ? product.getAcc().getDefiningOp<AwaitOp>()
                                  : AwaitOp();
    if (!stepOfOp.contains(await))
      continue;
    const Step &user = steps[stepOfOp[product]],
               &source = steps[stepOfOp[await]];
    if (source.lead == user.lead && source.order > user.order)
      product.getAccMutable().assign(await.getFuture());
  }
}

void Steps::findInputs() {
  for (Step &step : steps)
    for (Operation *root : step.ops)
      root->walk([&](Operation *op) {
        for (Value operand : op->getOperands())
          if (operand.getParentBlock() == loop.getBody() &&
              operand != loop.getInductionVar() &&
              (isa<BlockArgument>(operand) || findSource(operand) != &step))
            step.inputs.insert(operand);
      });
}

const Step *Steps::findSource(Value value) const {
  if (auto argument = dyn_cast<BlockArgument>(value))
    value = loop.getTiedLoopYieldedValue(argument)->get();
  auto found = stepOfOp.find(value.getDefiningOp());
  return found == stepOfOp.end() ? nullptr : &steps[found->second];
}

int64_t Steps::getLead(Value input) const {
  return findSource(input)->lead + isa<BlockArgument>(input);
}

LogicalResult Steps::verify() {
  for (BlockArgument argument : loop.getRegionIterArgs())
    if (!findSource(argument))
      return loop.emitError("a token loop must compute all that it carries");

  for (const Step &step : steps) {
    // With a longer lead it would need a guard, and no MMA can be in flight
    // across a branch.
    if (step.multiplies() && step.lead > 1)
      return emitScheduleError(loop)
             << "stage '" << step.name << "' leads by " << step.lead
             << ", but a matrix product can lead by at most 1";
    for (Value input : step.inputs) {
      const Step *source = findSource(input);
      int64_t age = getLead(input) - step.lead;
      if (age < 0 || (age == 0 && source >= &step))
        return emitScheduleError(loop)
               << "step '" << step.name << "' comes before step '"
               << source->name << "', whose result it uses";
    }
  }
  return success();
}

} // namespace mlac
