#include "dialect/MLA/Scores.h"

using namespace mlir;

namespace mlac::mla {

SmallVector<GatherKVOp> getGathers(Value view) {
  SmallVector<GatherKVOp> gathers;
  if (auto split = view.getDefiningOp<SplitKOp>())
    view = split.getWhole();
  auto concat = view.getDefiningOp<ConcatKVOp>();
  for (Value part : concat ? ValueRange(concat.getParts()) : ValueRange(view))
    if (auto gather = part.getDefiningOp<GatherKVOp>())
      gathers.push_back(gather);
  return gathers;
}

bool haveOneTensorScale(ArrayRef<GatherKVOp> gathers) {
  return llvm::all_equal(llvm::map_range(
      gathers, [](GatherKVOp part) { return part.getTensorScale(); }));
}

int64_t GatherKVOp::getValueWidth() {
  if (getValueFormat())
    return getValueFormat()->getWidth();
  return getValues() ? getValues().getType().getShape().back() : 0;
}

SmallVector<Axis> GatherKVOp::getRequestAxes() {
  SmallVector<Axis> axes;
  if (hasRequestAxis())
    axes.push_back({getIndices(), "indices", 0});
  if (getStorage().isPerRequest())
    axes.push_back(getStorage().getOuterAxis());
  if (getOffsets())
    axes.push_back({getOffsets(), "offsets", 0, /*surplus=*/1});
  else if (getTable())
    axes.push_back({getTable(), "table", 0});
  if (getLengths() && (hasRequestAxis() || !getIndices()))
    axes.push_back({getLengths(), "lengths", 0, /*surplus=*/getCumulative()});
  return axes;
}

SmallVector<AxisMatch> GatherKVOp::getAxisMatches() {
  SmallVector<AxisMatch> matches = getStorage().getAxisMatches();
  if (getValues()) {
    matches.append(getStorage().matchLeadingAxes(getValues(), "values"));
    matches.append(getValueStorage().getAxisMatches());
  }
  if (getIndices())
    matches.push_back({"KV heads", Axis::fromEnd(getIndices(), "indices", 2),
                       getKVHeadAxis()});
  if (hasLengthPerQuery())
    matches.push_back(
        {"queries", Axis::fromEnd(getLengths(), "lengths", 1), getQueryAxis()});
  SmallVector<Axis> requests = getRequestAxes();
  for (size_t index = 1; index < requests.size(); ++index)
    matches.push_back({"requests", requests[index], requests.front()});
  return matches;
}

static LogicalResult verifyRanks(GatherKVOp op) {
  bool batched = op.hasRequestAxis();
  if (op.getIndices() &&
      failed(verifyRank(op, op.getIndices(), "indices", 3 + batched,
                        "requests?, queries, kv_heads, slots")))
    return failure();
  if (op.getTable() &&
      failed(
          op.getOffsets()
              ? verifyRank(op, op.getTable(), "table", 1, "pages")
              : verifyRank(op, op.getTable(), "table", 2, "requests, pages")))
    return failure();
  if (!op.getLengths() || op.hasLengthPerQuery())
    return success();
  return verifyRank(op, op.getLengths(), "lengths", 1,
                    batched           ? "requests, queries?"
                    : op.getIndices() ? "queries"
                                      : "requests");
}

static LogicalResult verifyValues(GatherKVOp op) {
  RankedTensorType cache = op.getCache().getType();
  if (failed(verifyRank(op, op.getValues(), "values", cache.getRank(),
                        "the leading axes of 'cache', d_v")))
    return failure();
  RankedTensorType values = op.getValues().getType();
  if (values.getElementType() != cache.getElementType() ||
      op.getValueWidth() <= 0)
    return op.emitOpError() << "expects 'values' to have a static width and "
                               "the type of 'cache', but found "
                            << values << " and " << cache;
  if (bool(op.getValueFormat()) != values.getElementType().isInteger())
    return op.emitOpError("expects a 'value_format' if, and only if, 'values' "
                          "holds i8, but found ")
           << values;
  if (!op.getValueFormat())
    return success();
  return failure(failed(op.getValueStorage().verify(op, op.getValueWidth())) ||
                 failed(op.getValueStorage().verifyElement(op, op.getType())));
}

/// Whether a position means the same key in both.
static bool numberAlike(GatherKVOp left, GatherKVOp right) {
  return left.getTable() == right.getTable() &&
         left.getOffsets() == right.getOffsets() &&
         left.getStorage().isPerRequest() == right.getStorage().isPerRequest();
}

/// Where the program chooses the indices, it shows what they count.
static LogicalResult verifyChosenIndices(GatherKVOp op) {
  auto top = op.getIndices().getDefiningOp<TopKOp>();
  auto scores =
      ScoreOutput::of(top ? top.getScores().getDefiningOp() : nullptr);
  if (!scores || top.getTable())
    return success();
  if (top.getSlots()) {
    if (op.getTable() || op.getOffsets())
      return op.emitOpError("has a 'table' or 'offsets', but its indices are "
                            "'slots' already");
    return success();
  }
  if (scores->getCandidates())
    return op.emitOpError("takes its indices for positions, but they count "
                          "candidates; give their 'mla.topk' the candidates as "
                          "its 'table'");
  if (op.getBlock() && scores->block && *op.getBlock() % *scores->block != 0)
    return op.emitOpError() << "reads blocks of " << *op.getBlock()
                            << ", but its indices were chosen among blocks of "
                            << *scores->block;
  auto scored = scores->op.getView().getDefiningOp<GatherKVOp>();
  if ((scores->isRelative || top.getStarts()) && scored &&
      numberAlike(op, scored))
    return op.emitOpError()
           << "numbers its keys as the scored view does, but its indices count "
              "from each query's start; drop "
           << (top.getStarts() ? "the 'starts' of 'mla.topk'" : "'relative'");
  return success();
}

LogicalResult GatherKVOp::verify() {
  if (getBlock() && !getIndices())
    return emitOpError("expects 'indices' to name its blocks");
  if ((getValueFormat() && !getValues()) ||
      (getValueScales() && !getValueFormat()))
    return emitOpError("expects 'values' with a 'value_format', and that with "
                       "'value_scales'");
  if (getCumulative() && (!getLengths() || getIndices()))
    return emitOpError(
        "expects 'lengths' to be 'cumulative', and no 'indices'");
  if (failed(verifyRanks(*this)) ||
      failed(getStorage().verify(*this, getType().getWidth())))
    return failure();
  if (getStorage().isPerRequest() && (getTable() || getOffsets()))
    return emitOpError("expects 'cache' to be 'paged' or to have no request "
                       "axis, given a 'table' or 'offsets'");
  return failure(failed(getStorage().verifyElement(*this, getType())) ||
                 (getValues() && failed(verifyValues(*this))) ||
                 (getIndices() && failed(verifyChosenIndices(*this))) ||
                 failed(verifyAxisMatches(*this, getAxisMatches())));
}

LogicalResult ConcatKVOp::verify() {
  if (getParts().size() < 2 || getParts().size() > kMaxParts)
    return emitOpError() << "expects 2 to " << kMaxParts << " parts, but found "
                         << getParts().size();
  for (Value part : getParts())
    if (isa_and_present<ConcatKVOp, SplitKOp>(part.getDefiningOp()))
      return emitOpError("expects each part to come from 'mla.gather_kv'");
  if (!llvm::all_equal(llvm::map_range(getGathers(getView()), [](auto part) {
        return bool(part.getIndices());
      })))
    return emitOpError("expects all parts to have 'indices', or none");
  if (!llvm::all_equal(llvm::map_range(getGathers(getView()), [](auto part) {
        return part.getValueWidth();
      })))
    return emitOpError(
        "expects all parts to have 'values' of one width, or none");
  return success();
}

LogicalResult SplitKOp::verify() {
  if (getWhole().getDefiningOp<SplitKOp>())
    return emitOpError("expects a view that is not yet split");
  return success();
}

} // namespace mlac::mla
