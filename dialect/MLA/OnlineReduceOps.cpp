#include "dialect/MLA/Reader.h"
#include "dialect/MLA/RowProgram.h"
#include "dialect/MLA/Scores.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mlac::mla {

bool OnlineReduceOp::isSplit() { return getView().getDefiningOp<SplitKOp>(); }

ValueRange OnlineReduceOp::getResident() {
  return getStep().getArguments().drop_front().drop_back(getState().size());
}

ValueRange OnlineReduceOp::getState() {
  return getStep().getArguments().take_back(
      getYielded(getStep().front()).size());
}

Value OnlineReduceOp::getInitial(Value stepArgument) {
  unsigned index = cast<BlockArgument>(stepArgument).getArgNumber() - 1;
  return getYielded(getPrologue().front())[index];
}

/// Whether `op`'s state is that of a softmax and of the sum of values under its
/// weights, and nothing else in the step sees it.
static bool isPlainSoftmax(OnlineReduceOp op) {
  auto softmax = op.findInStep<OnlineSoftmaxOp>();
  auto sum = op.findInStep<AccumulateOp>();
  if (!softmax || !sum || sum.getWeights() != softmax.getWeights() ||
      sum.getAlpha() != softmax.getAlpha())
    return false;
  SmallVector<Value> before(softmax->getOperands().drop_front()),
      after(softmax->getResults().drop_front(2));
  before.push_back(sum.getAcc());
  after.push_back(sum);
  auto isUpdate = [&](auto pair) {
    auto [old, next] = pair;
    auto *found = llvm::find(before, old);
    return found != before.end() && after[found - before.begin()] == next &&
           old.hasOneUse() && next.hasOneUse();
  };
  return op.getState().size() == before.size() &&
         softmax.getWeights().hasOneUse() && softmax.getAlpha().hasOneUse() &&
         llvm::all_of(
             llvm::zip(op.getState(), getYielded(op.getStep().front())),
             isUpdate);
}

Computation OnlineReduceOp::getComputation() {
  Computation computation{.isPlainSoftmax = isPlainSoftmax(*this),
                          .isBatchInvariant = getBatchInvariant(),
                          .lossy = getLossy()};
  if (auto emit = findInStep<EmitOp>())
    computation.kind = isHeadSum(emit.getValue())
                           ? Computation::Kind::HeadSums
                           : Computation::Kind::ScoresByHead;
  if (auto sum = findInStep<AccumulateOp>())
    computation.valueWidth = getWidth(sum);
  SmallVector<GatherKVOp> gathers = getGathers(getView());
  computation.scalesRows = !gathers.empty() && haveOneTensorScale(gathers) &&
                           gathers.front().getTensorScale();

  if (computation.kind == Computation::Kind::Reduction || gathers.empty() ||
      computation.scalesRows)
    return computation;

  auto dot = findInStep<DotOp>();
  FormatAttr keys = gathers.front().getStorage().getFormat();
  computation.keyFormat = dot.getScales() ? keys.dropRowScale() : keys;
  if (auto row = getInitial(dot.getRow()).getDefiningOp<RowOp>();
      row && row.decodes() && dot.getAsStored()) {
    FormatAttr queries = row.getStorage().getFormat();
    computation.queryFormat = row.getScale() ? queries.dropRowScale() : queries;
  }
  return computation;
}

SmallVector<AxisMatch> OnlineReduceOp::getAxisMatches() {
  SmallVector<AxisMatch> matches = matchViewAxes(*this);
  (*this)->walk([&](RowOp row) {
    for (auto [index, axis] : llvm::enumerate(row.getAxes())) {
      if (axis == RowOp::kIndexed)
        continue;
      Axis own{row.getTensor(), "tensor", int64_t(index)};
      matchRowAxes(matches, own, {getQuery(), "query", axis}, isBatched(), 1);
      if (row.getScales())
        matchRowAxes(matches, {row.getScales(), "scales", axis},
                     {getQuery(), "query", axis}, isBatched(), 1);
    }
  });
  if (std::optional<ScoreOutput> output = ScoreOutput::of(*this))
    matches.append(output->getAxisMatches());
  else
    for (Value result : getResults())
      matchQueryAxes(matches, *this, result, "result", /*hasHeads=*/true);
  return matches;
}

LogicalResult OnlineReduceOp::verify() { return verifyReader(*this); }

static LogicalResult verifyTypes(OnlineReduceOp op, const Twine &what,
                                 TypeRange found, ArrayRef<Type> expected) {
  if (llvm::equal(found, expected))
    return success();
  return op.emitOpError() << "expects " << what << " (" << expected
                          << "), but found (" << found << ")";
}

/// Checks what the regions take and yield.
static LogicalResult verifySignatures(OnlineReduceOp op) {
  for (Region *region : op.getRegions())
    if (!region->empty() && failed(verifyRowProgram(*region)))
      return failure();
  Block &step = op.getStep().front();
  SmallVector<Type> taken{op.getView().getType()};
  llvm::append_range(taken, getYielded(op.getPrologue().front()).getTypes());
  SmallVector<Type> state(getYielded(step).getTypes());
  if (failed(verifyTypes(op, "'prologue' to take",
                         op.getPrologue().getArgumentTypes(), {})) ||
      failed(verifyTypes(op, "'step' to take", step.getArgumentTypes(), taken)))
    return failure();
  if (failed(verifyTypes(op, "'step' to yield its last arguments' types,",
                         state,
                         ArrayRef(taken).drop_front().take_back(state.size()))))
    return failure();
  if (op.findInStep<EmitOp>()) {
    if (!op.getMerge().empty() || !op.getEpilogue().empty())
      return op.emitOpError("ends its step in 'mla.emit', so expects no "
                            "'merge' and no 'epilogue'");
    return success();
  }

  if (op.getEpilogue().empty())
    return op.emitOpError("expects an 'epilogue', or a step that ends in "
                          "'mla.emit'");
  if (failed(verifyTypes(op, "'epilogue' to take",
                         op.getEpilogue().getArgumentTypes(), state)) ||
      failed(verifyRowResults(op, op.getEpilogue().front(), op.getRowRank())))
    return failure();
  if (op.getMerge().empty() && op.isSplit())
    return op.emitOpError("reads a view in parts, so expects a 'merge'");
  if (op.getMerge().empty())
    return success();
  return failure(
      failed(verifyTypes(op, "'merge' to take",
                         op.getMerge().getArgumentTypes(),
                         llvm::to_vector(llvm::concat<Type>(state, state)))) ||
      failed(verifyTypes(op, "'merge' to yield",
                         getYielded(op.getMerge().front()).getTypes(), state)));
}

/// Blocks share out the state's columns in granules, of which each has `width`
/// in all.
static LogicalResult verifyColumnsAreLocal(Region &region, int64_t width) {
  auto isLocal = [&](Value vector, int64_t span) {
    int64_t own = getWidth(vector);
    return width % own == 0 && llvm::isPowerOf2_64(width / own) &&
           width / own * span <= kWidthGranule;
  };
  for (Operation &op : region.getOps()) {
    auto swap = dyn_cast<SwapFeaturesOp>(op);
    auto reduce = dyn_cast<ReduceOp>(op);
    if (reduce && isFeatureVector(reduce.getVector()) &&
        !isFeatureVector(reduce))
      return op.emitOpError("cannot reduce whole rows of the state, whose "
                            "columns are shared out; apply it to the result");
    if (isa<DotOp>(op))
      continue;
    for (Value value : llvm::concat<Value>(ValueRange(op.getOperands()),
                                           ValueRange(op.getResults())))
      if (isFeatureVector(value) && !isScalarOp(&op) &&
          !(isa<RowOp>(op) && value.getDefiningOp() != &op) &&
          !isLocal(value, swap ? 2 * swap.getDistance() : 1))
        return op.emitOpError()
               << "must keep each of the accumulator's " << width
               << " columns among its own " << kWidthGranule << ", but has "
               << value.getType();
  }
  return success();
}

static LogicalResult verifyState(OnlineReduceOp op) {
  auto sum = op.findInStep<AccumulateOp>();
  Type scalar = Float32Type::get(op.getContext());
  for (Value value : op.getState())
    if (value.getType() != scalar && (!sum || value.getType() != sum.getType()))
      return op.emitOpError("expects a state of f32 scalars, and of vectors "
                            "like that of its 'mla.accumulate', but found ")
             << value.getType();
  for (auto [old, next] :
       llvm::zip(op.getState(), getYielded(op.getStep().front())))
    if (!next.getDefiningOp() || next.getParentRegion() != &op.getStep())
      return op.emitOpError("expects 'step' to compute all that it yields");
  // Without an accumulator, a vector could only be a constant of the row.
  int64_t width = sum ? getWidth(sum) : kWidthGranule;
  for (Region *region : {&op.getStep(), &op.getMerge(), &op.getEpilogue()})
    if (failed(verifyColumnsAreLocal(*region, width)))
      return failure();
  if (!sum &&
      llvm::any_of(getYielded(op.getEpilogue().front()), isFeatureVector))
    return op.emitOpError("has no 'mla.accumulate', so can give only scalars");
  return success();
}

static LogicalResult verifyStep(OnlineReduceOp op) {
  Region &step = op.getStep();
  if (!llvm::hasSingleElement(step.getOps<DotOp>()) ||
      llvm::range_size(step.getOps<AccumulateOp>()) > 1)
    return op.emitOpError("expects 'step' to have one 'mla.dot', and at most "
                          "one 'mla.accumulate'");
  auto dot = op.findInStep<DotOp>();
  if (!llvm::is_contained(op.getResident(), dot.getRow()) ||
      dot.getKeys() != step.getArgument(0))
    return dot.emitOpError("expects a row that the prologue yields and the "
                           "step does not, and the step's keys");
  for (Value resident : op.getResident())
    if (isFeatureVector(resident) &&
        !llvm::all_of(resident.getUsers(), llvm::IsaPred<DotOp>))
      return op.emitOpError("expects only 'mla.dot' to take a resident vector");
  for (RowOp row : step.getOps<RowOp>())
    if (row.hasFeatures())
      return row.emitOpError("cannot read features in a 'step'");

  bool emits = op.findInStep<EmitOp>();
  for (Operation &inner : step.getOps())
    if (emits ? isa<KeyReductionOp>(inner) : isa<SumHeadsOp>(inner))
      return inner.emitOpError() << (emits ? "cannot be in" : "can be only in")
                                 << " a step that ends in 'mla.emit'";
  if (!emits && (dot.getScales() || dot.getAsStored()))
    return dot.emitOpError("can return scales, or be 'as_stored', only in a "
                           "step that ends in 'mla.emit'");
  if (op.getLossy() && !isPlainSoftmax(op))
    return op.emitOpError("can be 'lossy' only if its state is that of one "
                          "'mla.online_softmax' and its 'mla.accumulate'");
  if (op.getCausal() && getGathers(op.getView()).size() > 1)
    return op.emitOpError("cannot be 'causal' over several views, whose keys "
                          "have no common positions");
  return success();
}

/// The columns that pad a tile must be zeros in the query, and reach no others.
static LogicalResult verifyPadding(OnlineReduceOp op) {
  if (!op.isPadded())
    return success();
  auto refuse = [](Operation *culprit) {
    return culprit->emitOpError()
           << "needs keys and values whose widths are multiples of "
           << kWidthGranule << "; apply it outside the 'mla.online_reduce'";
  };
  Operation *row =
      op.getInitial(op.findInStep<DotOp>().getRow()).getDefiningOp();
  if (!isa<RowOp>(row))
    return refuse(row);
  WalkResult walk = op->walk([&](Operation *inner) -> WalkResult {
    auto reduce = dyn_cast<ReduceOp>(inner);
    auto map = dyn_cast<MapOp>(inner);
    auto isRepeated = [&](Value input) {
      return isFeatureVector(input) && getWidth(input) != getWidth(map);
    };
    if (isa<SwapFeaturesOp>(inner) ||
        (reduce && isFeatureVector(reduce.getVector())) ||
        (map && llvm::any_of(map.getInputs(), isRepeated)))
      return refuse(inner);
    return success();
  });
  return failure(walk.wasInterrupted());
}

static LogicalResult verifyScores(OnlineReduceOp op) {
  auto holds = [&](unsigned index, auto isElement) {
    return index >= op.getNumResults() ||
           isElement(getElementTypeOrSelf(op.getResult(index)));
  };
  if (op.getNumResults() < 1 || op.getNumResults() > 2 ||
      !holds(0, [](Type type) { return type.isF32() || type.isBF16(); }) ||
      !holds(1, [](Type type) { return type.isSignlessInteger(32); }))
    return op.emitOpError("ends its step in 'mla.emit', so expects scores of "
                          "f32 or bf16, and optionally lengths of i32");
  return ScoreOutput::of(op)->verify();
}

LogicalResult OnlineReduceOp::verifyRegions() {
  return failure(
      failed(verifySignatures(*this)) || failed(verifyStep(*this)) ||
      failed(verifyPadding(*this)) ||
      failed(findInStep<EmitOp>() ? verifyScores(*this) : verifyState(*this)) ||
      failed(verifyAxisMatches(*this, getAxisMatches())));
}

LogicalResult DotOp::verify() {
  KVType keys = getKeys().getType();
  if (getWidth(getRow()) != keys.getWidth() ||
      getRow().getType().getElementType() != keys.getElementType())
    return emitOpError() << "expects a row like those of " << keys
                         << ", but found " << getRow().getType();
  SmallVector<GatherKVOp> gathers = getGathers(getParentOp().getView());
  if (getScales() && !gathers.empty() &&
      !gathers.front().getStorage().getFormat().getRowScale())
    return emitOpError("returns scales, so expects a format with one f32 for "
                       "the whole key");
  return success();
}

LogicalResult SumHeadsOp::verify() {
  if (isHeadSum(getTerms()))
    return emitOpError("expects terms that are not yet summed over heads");
  return success();
}

LogicalResult EmitOp::verify() {
  if ((*this)->getParentRegion() != &getParentOp().getStep())
    return emitOpError("can end only a 'step'");
  if (getColumns() &&
      getColumns().getParentRegion()->getParentOp() == getParentOp())
    return emitOpError("expects 'columns' to be a scalar of the function, and "
                       "not of one row");
  return success();
}

} // namespace mlac::mla
