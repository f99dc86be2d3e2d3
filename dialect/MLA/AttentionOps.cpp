#include "dialect/MLA/MLA.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace mlac::mla {

bool isScalarOp(Operation *op) {
  if (isa<tensor::ExtractOp, tensor::DimOp>(op))
    return true;
  if (isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(op))
    return false;
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  return isa_and_present<arith::ArithDialect, math::MathDialect>(
             op->getDialect()) &&
         llvm::all_of(op->getOperandTypes(), isScalar) &&
         llvm::all_of(op->getResultTypes(), isScalar);
}

template <typename OpT>
static void nameResults(OpT op, OpAsmSetValueNameFn setName) {
  setName(op.getOut(), "out");
  setName(op.getLse(), "lse");
  if (op.getMaxLogits())
    setName(op.getMaxLogits(), "max_logits");
}

void AttentionOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  nameResults(*this, setName);
}

void CombineOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  nameResults(*this, setName);
}

/// Matches the axes from `first` on to those of `rows`, a tensor with a row for
/// each head, whose axes of that kind start at `rows.index`.
static void matchRowAxes(SmallVectorImpl<AxisMatch> &matches, Axis first,
                         Axis rows) {
  constexpr StringRef kCounted[] = {"requests", "queries", "heads"};
  int64_t count =
      cast<ShapedType>(rows.tensor.getType()).getRank() - 1 - rows.index;
  for (StringRef what : ArrayRef(kCounted).take_back(count)) {
    matches.push_back({what, first, rows});
    ++first.index;
    ++rows.index;
  }
}

/// Checks the ranks of `op`'s results, whose leading axes `rows` lists.
template <typename OpT>
static LogicalResult verifyResultRanks(OpT op, const std::string &rows) {
  int64_t rank = llvm::count(rows, ',') + 1;
  return failure(
      failed(verifyRank(op, op.getOut(), "out", rank + 1, rows + ", d_v")) ||
      failed(verifyRank(op, op.getLse(), "lse", rank, rows)) ||
      (op.getMaxLogits() &&
       failed(verifyRank(op, op.getMaxLogits(), "max_logits", rank, rows))));
}

template <typename OpT>
static LogicalResult verifyValueWidth(OpT op, int64_t limit) {
  int64_t width = op.getValueWidth();
  if (width > 0 && width % kWidthGranule == 0 && width <= limit)
    return success();
  return op.emitOpError() << "expects the width of 'out' to be a multiple of "
                          << kWidthGranule << " up to " << limit
                          << ", but found " << op.getOut().getType();
}

static std::string listRowAxes(bool batched) {
  return batched ? "requests, queries, heads" : "queries, heads";
}

bool AttentionOp::isSplit() { return getView().getDefiningOp<SplitKOp>(); }

std::optional<Axis> AttentionOp::getRequestAxis() {
  if (getQueryOffsets())
    return Axis{getQueryOffsets(), "query_offsets", 0, /*surplus=*/1};
  if (isBatched())
    return Axis{getQuery(), "query", 0};
  return std::nullopt;
}

SmallVector<AxisMatch> AttentionOp::getAxisMatches() {
  SmallVector<AxisMatch> matches;
  SmallVector<GatherKVOp> gathers = getGathers(getView());
  for (GatherKVOp view : gathers) {
    if (view.getIndices())
      matches.push_back({"queries", view.getQueryAxis(), getQueryAxis()});
    if (SmallVector<Axis> requests = view.getRequestAxes(); !requests.empty())
      matches.push_back({"requests", requests.front(), *getRequestAxis()});
    if (view != gathers.front())
      matches.push_back(
          {"KV heads", view.getKVHeadAxis(), gathers.front().getKVHeadAxis()});
  }
  if (getSink())
    matches.push_back({"heads", {getSink(), "sink", 0}, getHeadAxis()});
  if (getOffset() && isa<TensorType>(getOffset().getType()))
    matches.push_back(
        {"requests", {getOffset(), "offset", 0}, *getRequestAxis()});
  getAsmResultNames([&](Value result, StringRef name) {
    matchRowAxes(matches, {result, name, isSplit()}, {getQuery(), "query", 0});
  });
  return matches;
}

static LogicalResult verifyRanks(AttentionOp op) {
  SmallVector<GatherKVOp> gathers = getGathers(op.getView());
  auto verifyQuery = [&](bool batched) {
    return verifyRank(op, op.getQuery(), "query", 3 + batched,
                      listRowAxes(batched) + ", width");
  };
  for (GatherKVOp view : gathers)
    if (view.getIndices() && failed(verifyQuery(view.hasRequestAxis())))
      return failure();
  if (failed(verifyQuery(op.isBatched() && !op.getQueryOffsets())) ||
      failed(verifyResultRanks(op, (op.isSplit() ? "parts, " : "") +
                                       listRowAxes(op.isBatched()))))
    return failure();
  if (op.getRequestAxis())
    return success();
  if (op.getOffset() && isa<TensorType>(op.getOffset().getType()))
    return op.emitOpError("expects a scalar 'offset', since 'query' has no "
                          "request axis, but found ")
           << op.getOffset().getType();
  for (GatherKVOp view : gathers)
    for (const Axis &axis : view.getRequestAxes())
      return op.emitOpError() << "expects a request axis on 'query', or "
                                 "'query_offsets', since the view's '"
                              << axis.name << "' is by request";
  return success();
}

static LogicalResult verifySplit(AttentionOp op) {
  if (op.getSink() || op.getBase2() || op.getEmptyLse())
    return op.emitOpError("attends in parts, so 'sink', 'base2' and "
                          "'empty_lse' belong on its 'mla.combine'");
  for (Type type : op.getResultTypes())
    if (auto tensor = cast<ShapedType>(type);
        !tensor.isDynamicDim(0) || !tensor.getElementType().isF32())
      return op.emitOpError("attends in parts, so expects results of f32 with "
                            "a dynamic first axis, but found ")
             << type;
  return success();
}

LogicalResult AttentionOp::verify() {
  if (failed(verifyRanks(*this)) || (isSplit() && failed(verifySplit(*this))))
    return failure();
  RankedTensorType query = getQuery().getType(), out = getOut().getType();
  KVType rows = getView().getType();
  if (query.getShape().back() != rows.getWidth() ||
      (query.getElementType() != rows.getElementType() &&
       query.getElementTypeBitWidth() != 8))
    return emitOpError() << "expects 'query' to have the rows of " << rows
                         << ", but found " << query;
  if (!isSplit() && out.getElementType() != rows.getElementType())
    return emitOpError() << "expects 'out' to hold " << rows.getElementType()
                         << ", as the view does, but found " << out;
  if (failed(verifyValueWidth(*this, rows.getWidth())))
    return failure();

  SmallVector<GatherKVOp> gathers = getGathers(getView());
  if (getCausal() && gathers.size() > 1)
    return emitOpError("cannot be 'causal' over several views, whose keys have "
                       "no common positions");
  for (GatherKVOp view : gathers) {
    int64_t heads = getHeadAxis().getSize();
    int64_t kvHeads = view.getKVHeadAxis().getSize();
    if (ShapedType::isDynamic(kvHeads) && view.getIndices())
      kvHeads = Axis::fromEnd(view.getIndices(), "indices", 2).getSize();
    if (heads > 0 && kvHeads > 0 && heads % kvHeads != 0)
      return emitOpError() << "expects the " << heads
                           << " heads of 'query' to be a multiple of the "
                           << kvHeads << " KV heads";
  }
  return verifyAxisMatches(*this, getAxisMatches());
}

LogicalResult AttentionOp::verifyRegions() {
  if (getScore().empty())
    return success();
  Block &body = getScore().front();
  Type index = IndexType::get(getContext());
  Type expected[] = {Float32Type::get(getContext()), index, index, index,
                     index};
  if (!llvm::equal(body.getArgumentTypes(), expected))
    return emitOpError("expects the score region to take (f32, index, index, "
                       "index, index), but found (")
           << body.getArgumentTypes() << ")";
  if (!isa<YieldOp>(body.back()))
    return emitOpError("expects the score region to end in 'mla.yield'");
  for (Operation &op : body.without_terminator())
    if (!isScalarOp(&op))
      return op.emitOpError("is not allowed in a score region, which holds "
                            "scalar 'arith' and 'math' ops, 'tensor.extract' "
                            "and 'tensor.dim'");
  return success();
}

SmallVector<AxisMatch> CombineOp::getAxisMatches() {
  SmallVector<AxisMatch> matches;
  Axis rows{getOuts(), "outs", 1};
  for (auto [tensor, name] : {std::pair<Value, StringRef>(getLses(), "lses"),
                              {getMaxima(), "maxima"}})
    if (tensor) {
      matches.push_back({"parts", {tensor, name, 0}, getPartAxis()});
      matchRowAxes(matches, {tensor, name, 1}, rows);
    }
  if (getSink())
    matches.push_back({"heads", {getSink(), "sink", 0}, getHeadAxis()});
  getAsmResultNames([&](Value result, StringRef name) {
    matchRowAxes(matches, {result, name, 0}, rows);
  });
  return matches;
}

LogicalResult CombineOp::verify() {
  RankedTensorType outs = getOuts().getType();
  bool batched = outs.getRank() == 5;
  std::string rows = listRowAxes(batched), parts = "parts, " + rows;
  if (bool(getMaxima()) != bool(getMaxLogits()))
    return emitOpError("expects both 'maxima' and 'max_logits', or neither");
  if (failed(
          verifyRank(*this, getOuts(), "outs", 4 + batched, parts + ", d_v")) ||
      failed(verifyRank(*this, getLses(), "lses", 3 + batched, parts)) ||
      (getMaxima() &&
       failed(verifyRank(*this, getMaxima(), "maxima", 3 + batched, parts))) ||
      failed(verifyResultRanks(*this, rows)) ||
      failed(verifyValueWidth(*this, kMaxWidth)))
    return failure();
  if (outs.getShape().back() != getValueWidth())
    return emitOpError() << "expects 'outs' to be " << getValueWidth()
                         << " wide, as 'out' is, but found " << outs;
  return verifyAxisMatches(*this, getAxisMatches());
}

} // namespace mlac::mla
