#include "passes/Placement/Events.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "passes/Support/Kernels.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// More than the deepest ring needs.
constexpr int64_t kMaxTrips = 64;

/// An MMA does not read the panels of `rhs` past the columns that it uses.
static int64_t countTouchedBytes(OpOperand &use) {
  auto slot = cast<SharedType>(use.get().getType());
  auto product = dyn_cast<MmaOp>(use.getOwner());
  if (!product || &use != &product.getRhsMutable() || !slot.getOffsets() ||
      isPair(slot.getElementType()))
    return slot.getBytes();
  int64_t columns = product.getTransposed() ? product.getReductionSize()
                                            : getShape(product).column();
  SharedLayout layout = slot.getOffsets().getLayout();
  return llvm::divideCeil(columns, layout.getPanelWidth()) *
         layout.getPanelSize() * slot.getElementBytes();
}

static bool hasEvents(Operation *root) {
  return holds<AcquireOp, CommitOp, WaitOp, ReleaseOp, SlotOp, CopyOp, ReadOp,
               WriteOp, MmaOp, AwaitOp>(root);
}

namespace {

/// Follows the integers that number iterations and messages. All else is
/// unknown.
class Interpreter {
public:
  explicit Interpreter(ArrayRef<int64_t> trips) : trips(trips) {}

  LogicalResult run(Block &block);

  SmallVector<Event, 0> events;

private:
  using Number = std::optional<int64_t>;

  LogicalResult runLoop(scf::ForOp loop);
  LogicalResult runBranch(scf::IfOp branch);
  LogicalResult runOptional(scf::IfOp branch);
  LogicalResult record(Operation *op);
  LogicalResult recordAccesses(Operation *op, Operation *accessor);
  LogicalResult add(Event event, Value message);
  Number evaluate(Operation *op);

  Number get(Value value) {
    Number constant = getConstantIntValue(value);
    return constant ? constant : numbers.lookup(value);
  }
  void assign(ValueRange to, ValueRange from) {
    auto held = llvm::map_to_vector(from, [&](Value v) { return get(v); });
    for (auto [value, number] : llvm::zip(to, held))
      numbers[value] = number;
  }

  ArrayRef<int64_t> trips;
  size_t item = 0;
  DenseMap<Value, Number> numbers;
};

} // namespace

LogicalResult Interpreter::run(Block &block) {
  for (Operation &op : block.without_terminator()) {
    if (op.getNumRegions() != 0 && !isa<StageOp>(op) && !hasEvents(&op))
      continue;
    auto result =
        llvm::TypeSwitch<Operation *, LogicalResult>(&op)
            .Case([&](scf::ForOp loop) { return runLoop(loop); })
            .Case([&](scf::IfOp branch) { return runBranch(branch); })
            // Each turn has the same events.
            .Case([&](InTurnsOp turns) { return run(*turns.getBody()); })
            .Default([&](Operation *other) { return record(other); });
    if (failed(result))
      return failure();
  }
  return success();
}

LogicalResult Interpreter::runLoop(scf::ForOp loop) {
  Number start = get(loop.getLowerBound()), end = get(loop.getUpperBound());
  bool isOverItems = !start || !end;
  if (isOverItems ? !isa<RoleOp>(loop->getParentOp())
                  : get(loop.getStep()) != 1 || *end - *start > kMaxTrips)
    return loop.emitError("cannot check synchronisation: this loop counts "
                          "neither work items nor trips");

  assign(loop.getRegionIterArgs(), loop.getInitArgs());
  int64_t count = isOverItems ? int64_t(trips.size()) : *end - *start;
  for (int64_t index = 0; index < count; ++index) {
    if (isOverItems)
      item = index;
    else
      numbers[loop.getInductionVar()] = *start + index;
    if (failed(run(*loop.getBody())))
      return failure();
    assign(loop.getRegionIterArgs(), loop.getYieldedValues());
  }
  assign(loop.getResults(), loop.getRegionIterArgs());
  return success();
}

LogicalResult Interpreter::runBranch(scf::IfOp branch) {
  Number condition = get(branch.getCondition());
  if (!condition)
    return runOptional(branch);
  Block *taken = *condition ? branch.thenBlock() : branch.elseBlock();
  if (!taken)
    return success();
  if (failed(run(*taken)))
    return failure();
  assign(branch.getResults(), taken->getTerminator()->getOperands());
  return success();
}

/// A branch that may go either way can hold MMAs, if it also awaits them. It
/// then counts as reading their operands.
LogicalResult Interpreter::runOptional(scf::IfOp branch) {
  auto isAwaited = [](MmaOp product) {
    auto next = dyn_cast<AwaitOp>(product->getNextNode());
    return next && next.getFuture() == product;
  };
  SmallVector<MmaOp> products = collect<MmaOp>(branch);
  if (holds<AcquireOp, CommitOp, WaitOp, ReleaseOp, SlotOp, CopyOp, ReadOp,
            WriteOp, IssueOp, RescaleOp, TranscodeOp>(branch) ||
      !llvm::all_of(products, isAwaited))
    return branch.emitError("cannot check synchronisation: this branch depends "
                            "on more than the trip");
  return success(llvm::all_of(products, [&](MmaOp product) {
    return succeeded(recordAccesses(product, branch));
  }));
}

Interpreter::Number Interpreter::evaluate(Operation *op) {
  if (isa<CountTilesOp>(op))
    return trips[item];
  if (op->getNumOperands() != 2)
    return std::nullopt;
  Number lhs = get(op->getOperand(0)), rhs = get(op->getOperand(1));
  if (!lhs || !rhs)
    return std::nullopt;
  return llvm::TypeSwitch<Operation *, Number>(op)
      .Case([&](arith::AddIOp) { return *lhs + *rhs; })
      .Case([&](arith::SubIOp) { return *lhs - *rhs; })
      .Case([&](arith::MulIOp) { return *lhs * *rhs; })
      .Case([&](arith::CmpIOp compare) {
        return arith::applyCmpPredicate(compare.getPredicate(), APInt(64, *lhs),
                                        APInt(64, *rhs));
      })
      .Default(Number());
}

LogicalResult Interpreter::add(Event event, Value message) {
  Number number = get(message);
  if (!number || *number < 0)
    return event.op->emitError("cannot check synchronisation: this message's "
                               "number is not a count of items and trips");
  event.message = *number;
  events.push_back(event);
  return success();
}

/// Records the slots that `op` accesses, as events of `accessor`.
LogicalResult Interpreter::recordAccesses(Operation *op, Operation *accessor) {
  for (OpOperand &use : op->getOpOperands()) {
    if (!isa<SharedType>(use.get().getType()))
      continue;
    auto slot = use.get().getDefiningOp<SlotOp>();
    if (!slot)
      return op->emitError("cannot check synchronisation: an operand does not "
                           "come from 'mla_tile.slot'");
    if (failed(add({accessor, slot.getRingOp(), 0, countTouchedBytes(use)},
                   slot.getMessage())))
      return failure();
  }
  return success();
}

LogicalResult Interpreter::record(Operation *op) {
  if (isa<AcquireOp, CommitOp, WaitOp, ReleaseOp>(op))
    return add({op, op->getOperand(0).getDefiningOp()}, op->getOperand(1));
  if (isa<StageOp>(op))
    return op->emitError("cannot check synchronisation before mla-pipeline");

  if (op->getNumRegions() != 0)
    return op->emitError("cannot check synchronisation inside this op");

  if (failed(recordAccesses(op, op)))
    return failure();
  if (isa<MmaOp, AwaitOp>(op))
    events.push_back({op});
  else if (op->getNumResults() == 1)
    numbers[op->getResult(0)] = evaluate(op);
  return success();
}

FailureOr<SmallVector<Event, 0>> listEvents(RoleOp role,
                                            ArrayRef<int64_t> trips) {
  Interpreter interpreter(trips);
  if (failed(interpreter.run(*role.getBody())))
    return failure();
  return std::move(interpreter.events);
}

} // namespace mlac
