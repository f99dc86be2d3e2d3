// Turns the matmuls that a schedule lists in `issue` into MMAs that accumulate
// in tensor memory. The accumulator becomes a channel's slot, which the stage
// that uses it waits for and reads.

#include "mlir/IR/Matchers.h"
#include "passes/Passes.h"
#include "passes/Schedule/Roles.h"
#include "passes/Support/Diagnostics.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/Tiles.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_ISSUEPRODUCTS
#include "passes/Passes.h.inc"

static StageOp getStage(Operation *op) {
  return op->getParentOfType<StageOp>();
}

static InFlightDiagnostic emitRefusal(StageOp stage) {
  return emitScheduleError(stage)
         << "cannot issue stage '" << stage.getName() << "': ";
}

/// The matmul that gives the only result of a stage in a token loop, or null.
static ContractOp getProduct(StageOp stage) {
  bool qualifies = stage.getNumResults() == 1 &&
                   isTokenLoop(dyn_cast<scf::ForOp>(stage->getParentOp()));
  return qualifies ? getStagedOp<ContractOp>(stage.getResult(0)) : nullptr;
}

/// The stage that all uses of `tile` are in, or null.
static StageOp findOnlyUser(Value tile) {
  auto stages = llvm::map_to_vector(tile.getUsers(), getStage);
  return !stages.empty() && llvm::all_equal(stages) ? stages.front() : nullptr;
}

/// How often `loop` ran for earlier work items, which numbers its messages.
static Value countEarlierTrips(scf::ForOp loop) {
  auto items = dyn_cast<scf::ForOp>(loop->getParentOp());
  Emitter b(loop.getLoc(), items ? items : loop);
  Value zero = b.i32(0);
  if (!items)
    return zero;
  IRRewriter rewriter(items);
  auto addTrips = [&](OpBuilder &at, Location loc,
                      ArrayRef<BlockArgument> earlier) {
    return SmallVector{
        Emitter(loc, at).add(earlier.front(), loop.getUpperBound())};
  };
  return items
      .replaceWithAdditionalYields(rewriter, zero,
                                   /*replaceInitOperandUsesInLoop=*/false,
                                   addTrips)
      ->getRegionIterArgs()
      .back();
}

namespace {

/// Stages whose matmuls each add to the one before, in one message.
class Chain {
public:
  Chain(ArrayRef<StageOp> stages, Value earlierTrips)
      : stages(stages), loop(cast<scf::ForOp>(stages.front()->getParentOp())),
        earlierTrips(earlierTrips), b(loop.getLoc(), loop) {}

  LogicalResult run(KernelOp kernel);

private:
  /// The loop's argument, if the chain scales it and adds to it.
  BlockArgument findRunningSum();
  void declareChannel(KernelOp kernel, int64_t depth);
  void emitRescale(MapOp scaling);
  void emitRead(Value tile, StageOp user, bool isAfterLoop);
  void emitIssue(StageOp stage, bool isRunning);

  Value getMessage(int64_t back = 0) {
    return b.sub(b.add(earlierTrips, loop.getInductionVar()), back);
  }
  Value isLaterTrip() { return b.less(b.i32(0), loop.getInductionVar()); }

  SmallVector<StageOp> stages;
  scf::ForOp loop;
  Value earlierTrips, ring, channel;
  Emitter b;
};

} // namespace

/// Whether `map` gives the constant 0.
static bool isZero(MapOp map) {
  return map && matchPattern(map.getBody()->getTerminator()->getOperand(0),
                             m_AnyZeroFloat());
}

/// Whether `map` multiplies each row of its one tile by a factor.
static bool scalesRows(MapOp map) {
  if (!map || map.getTiles().size() != 1 || map.getRows().size() != 1)
    return false;
  Block &body = *map.getBody();
  auto product =
      body.getTerminator()->getOperand(0).getDefiningOp<arith::MulFOp>();
  return product &&
         llvm::equal(product->getOperands(), body.getArguments().drop_front(2));
}

BlockArgument Chain::findRunningSum() {
  auto scaling = getProduct(stages.front()).getAcc().getDefiningOp<MapOp>();
  if (!scalesRows(scaling) || !scaling->hasOneUse() ||
      !stages.back()->hasOneUse())
    return nullptr;
  auto sum = dyn_cast<BlockArgument>(scaling.getTiles().front());
  bool holds =
      sum && sum.getOwner() == loop.getBody() && sum.hasOneUse() &&
      loop.getTiedLoopYieldedValue(sum)->get() == stages.back().getResult(0) &&
      isZero(loop.getTiedLoopInit(sum)->get().getDefiningOp<MapOp>());
  return holds ? sum : nullptr;
}

void Chain::declareChannel(KernelOp kernel, int64_t depth) {
  StringRef name = stages.back().getName();
  auto slot = b.getType<SharedType>(getShape(stages.back().getResult(0)),
                                    b.getF32Type(), OffsetsAttr());
  b.setInsertionPointToStart(kernel.getBody());
  ring = RingOp::create(b, b.getType<RingType>(depth, slot), name,
                        /*offset=*/nullptr, /*in_tensor_memory=*/true,
                        /*atom=*/nullptr);
  channel =
      ChannelOp::create(b, name, ring, /*shared=*/false, /*offset=*/nullptr);
}

/// The first iteration has nothing to scale.
void Chain::emitRescale(MapOp scaling) {
  StringRef suffixes =
      stages.front().getName().drop_until([](char c) { return c == '.'; });
  b.setInsertionPoint(stages.front());
  emitEffectStage(b, ("rescale" + suffixes).str(), [&] {
    Value factors = emitArrival(b, scaling.getRows().front());
    b.when(isLaterTrip(), [&] {
      Value message = getMessage(/*back=*/1);
      WaitOp::create(b, channel, message);
      RescaleOp::create(b, SlotOp::create(b, ring, message), factors,
                        /*threads=*/nullptr);
      ReleaseOp::create(b, channel, message);
    });
  });
}

void Chain::emitRead(Value tile, StageOp user, bool isAfterLoop) {
  b.setInsertionPointToStart(user.getBody());
  Value message = isAfterLoop
                      ? b.sub(b.add(earlierTrips, loop.getUpperBound()), 1)
                      : getMessage();
  WaitOp::create(b, channel, message);
  tile.replaceAllUsesWith(
      ReadOp::create(b, tile.getType(), SlotOp::create(b, ring, message)));
  ReleaseOp::create(b, channel, message);
}

void Chain::emitIssue(StageOp stage, bool isRunning) {
  ContractOp product = getProduct(stage);
  bool isFirst = stage == stages.front();
  b.setLoc(stage.getLoc());
  b.setInsertionPoint(stage);
  emitEffectStage(b, stage.getName(), [&] {
    Value message = getMessage();
    if (isFirst)
      AcquireOp::create(b, channel, message);
    Value slot = SlotOp::create(b, ring, message);
    Value accumulates = isFirst && isRunning
                            ? isLaterTrip()
                            : b.constant(b.getI1Type(), !isFirst);
    IssueOp::create(b, product.getLhs(), product.getRhs(), slot, accumulates,
                    product.getTransposed(), product.getLhsScales(),
                    product.getRhsScales());
    if (stage == stages.back())
      CommitOp::create(b, channel, message);
  });
}

LogicalResult Chain::run(KernelOp kernel) {
  for (StageOp stage : stages)
    for (Value factor : getProduct(stage)->getOperands())
      if (factor != getProduct(stage).getAcc() &&
          factor.getParentBlock() == stage.getBody())
        return emitRefusal(stage) << "it computes a factor itself";
  Value acc = getProduct(stages.front()).getAcc();
  BlockArgument sum = acc ? findRunningSum() : nullptr;
  if (acc && !sum)
    return emitRefusal(stages.front())
           << "it adds to neither an issued product nor, once a trip, a sum "
              "that starts from 0";
  Value result = sum ? loop.getTiedLoopResult(sum) : stages.back().getResult(0);
  StageOp user = findOnlyUser(result);
  if (!user)
    return emitRefusal(stages.back()) << "just one stage must use its result";
  std::optional<int64_t> depth = findDepth(stages, kernel.getScheduleAttr());
  if (!depth)
    return failure();
  if (sum && *depth > 1)
    return emitRefusal(stages.back()) << "a running sum has only one slot";

  declareChannel(kernel, *depth);
  emitRead(result, user, /*isAfterLoop=*/sum != nullptr);
  if (sum) {
    emitRescale(acc.getDefiningOp<MapOp>());
    // The sum now lives in tensor memory. With no use left, no role carries it
    // around the loop.
    loop.getTiedLoopYieldedValue(sum)->set(sum);
  }
  for (StageOp stage : stages)
    emitIssue(stage, /*isRunning=*/sum != nullptr);
  for (StageOp stage : llvm::reverse(stages))
    stage.erase();
  return success();
}

static LogicalResult issueProducts(KernelOp kernel, ScheduleAttr schedule) {
  for (StringRef pattern : schedule.getIssue())
    if (findStages(kernel, pattern).empty())
      return emitScheduleError(kernel)
             << "the schedule issues '" << pattern << "', which is no stage";

  SmallVector<SmallVector<StageOp>> chains;
  for (StageOp stage : collect<StageOp>(kernel)) {
    if (llvm::none_of(schedule.getIssue(), [&](StringRef pattern) {
          return stage.matches(pattern);
        }))
      continue;
    ContractOp product = getProduct(stage);
    if (!product)
      return emitRefusal(stage) << "it is not a product in the token loop";
    auto *chain = llvm::find_if(chains, [&](MutableArrayRef<StageOp> earlier) {
      return earlier.back()->hasOneUse() &&
             earlier.back().getResult(0) == product.getAcc();
    });
    (chain == chains.end() ? chains.emplace_back() : *chain).push_back(stage);
  }

  DenseMap<Operation *, Value> earlierTrips;
  for (SmallVector<StageOp> &chain : chains) {
    auto loop = cast<scf::ForOp>(chain.front()->getParentOp());
    if (!earlierTrips.contains(loop))
      earlierTrips[loop] = countEarlierTrips(loop);
    if (failed(Chain(chain, earlierTrips[loop]).run(kernel)))
      return failure();
  }
  return success();
}

namespace {

struct IssueProductsPass : impl::IssueProductsBase<IssueProductsPass> {
  void transform() override {
    if (failed(forEachScheduledKernel(getOperation(), issueProducts)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
