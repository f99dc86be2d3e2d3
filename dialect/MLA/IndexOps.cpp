#include "dialect/MLA/Reader.h"

using namespace mlir;

namespace mlac::mla {

using Named = std::pair<Value, StringRef>;

/// A result's last size is in its type or in `operand`, and not in both.
static LogicalResult verifyOneSize(Operation *op, Value result, Named operand) {
  auto type = cast<ShapedType>(result.getType());
  if (!operand.first || ShapedType::isDynamic(type.getShape().back()))
    return success();
  return op->emitOpError() << "has '" << operand.second
                           << "', so expects a dynamic last axis, but found "
                           << type;
}

//===- Scores -------------------------------------------------------------===//

void IndexScoresOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getScores(), "scores");
  if (getLengths())
    setName(getLengths(), "lengths");
}

bool IndexScoresOp::cleans() {
  auto leavesRange = [&](Operation *user) {
    auto top = dyn_cast<TopKOp>(user);
    return top && (!getLengths() || top.getLengths() != getLengths() ||
                   top.getStarts() || (getStarts() && !getRelative()));
  };
  return getClean() || llvm::any_of(getScores().getUsers(), leavesRange);
}

/// The operands and results with an element for each query, present or not.
static std::array<Named, 3> listPerQuery(IndexScoresOp op) {
  return {{{op.getStarts(), "starts"},
           {op.getEnds(), "ends"},
           {op.getLengths(), "lengths"}}};
}

SmallVector<AxisMatch> IndexScoresOp::getAxisMatches() {
  SmallVector<AxisMatch> matches = matchViewAxes(*this);
  auto match = [&](Named named, bool hasHeads) {
    if (named.first)
      matchRowAxes(matches, {named.first, named.second, 0},
                   {getQuery(), "query", 0}, isBatched(),
                   1 + isBatched() + hasHeads);
  };
  for (Named named : listPerQuery(*this))
    match(named, false);
  match({getWeights(), "weights"}, true);
  match({getQueryScales(), "query_scales"}, true);
  match({getScores(), "scores"}, getBlock().has_value());
  if (!getBlock())
    for (GatherKVOp view : getGathers(getView()))
      matches.push_back({"KV heads", Axis::fromEnd(getScores(), "scores", 2),
                         view.getKVHeadAxis()});
  return matches;
}

static LogicalResult verifyRanks(IndexScoresOp op) {
  std::string axes = listQueryAxes(op.isBatched());
  int64_t rank = 1 + op.isBatched();
  for (auto [tensor, name] : listPerQuery(op))
    if (tensor && failed(verifyRank(op, tensor, name, rank, axes)))
      return failure();
  if (op.getWeights() && failed(verifyRank(op, op.getWeights(), "weights",
                                           rank + 1, axes + ", heads")))
    return failure();
  return verifyRank(op, op.getScores(), "scores", rank + 2,
                    axes + ", groups, columns");
}

static LogicalResult verifyKind(IndexScoresOp op) {
  if (bool(op.getWeights()) == op.getBlock().has_value())
    return op.emitOpError("expects either 'weights' or 'block'");
  if (op.getRelative() && !op.getStarts())
    return op.emitOpError("expects 'starts' for its columns to be 'relative' "
                          "to");
  if (!op.getBlock())
    return success();
  if (op.getStarts() || op.getEnds())
    return op.emitOpError("cannot have 'starts' or 'ends' with 'block'");
  int64_t size = op.getBlockSize();
  if (size < kMinBlock || size > kMaxBlock || !llvm::isPowerOf2_64(size))
    return op.emitOpError()
           << "expects a 'block' that is a power of two from " << kMinBlock
           << " to " << kMaxBlock << ", but found " << size;
  return success();
}

LogicalResult IndexScoresOp::verify() {
  auto view = getView().getDefiningOp<GatherKVOp>();
  if (getView().getDefiningOp() &&
      (!view || view.getIndices() || view.getValues()))
    return emitOpError("expects a view of one 'mla.gather_kv', with no "
                       "'indices' and no 'values'");
  KVType rows = getView().getType();
  return failure(
      failed(verifyKind(*this)) || failed(verifyReader(*this)) ||
      failed(verifyRanks(*this)) ||
      failed(getStorage().verify(*this, rows.getWidth())) ||
      failed(getStorage().verifyElement(*this, rows)) ||
      failed(verifyOneSize(*this, getScores(), {getColumns(), "columns"})) ||
      failed(verifyAxisMatches(*this, getAxisMatches())));
}

//===- Top-k --------------------------------------------------------------===//

void TopKOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getIndices(), "indices");
}

/// The tensors whose leading axes are the rows', with how many those are.
static SmallVector<std::pair<Named, int64_t>> listByRow(TopKOp op) {
  SmallVector<std::pair<Named, int64_t>> all;
  auto add = [&](TypedValue<RankedTensorType> tensor, StringRef name,
                 int64_t others) {
    if (tensor)
      all.push_back({{tensor, name}, tensor.getType().getRank() - others});
  };
  add(op.getLengths(), "lengths", 0);
  add(op.getStarts(), "starts", 0);
  add(op.getTable(), "table", 1);
  add(op.getIndices(), "indices", 1);
  return all;
}

SmallVector<AxisMatch> TopKOp::getAxisMatches() {
  SmallVector<AxisMatch> matches;
  for (auto [named, count] : listByRow(*this))
    for (int64_t axis : llvm::seq(count))
      matches.push_back({"rows",
                         {named.first, named.second, axis},
                         {getScores(), "scores", axis}});
  return matches;
}

LogicalResult TopKOp::verify() {
  constexpr int64_t kMaxRowRank = 3;
  if (getRowRank() < 1 || getRowRank() > kMaxRowRank)
    return emitOpError("expects 'scores' of 2 to 4 axes, but found ")
           << getScores().getType();
  if (failed(verifyRank(*this, getIndices(), "indices", getRowRank() + 1,
                        "the leading axes of 'scores', k")))
    return failure();
  for (auto [named, count] : listByRow(*this))
    if (count < 1 || count > getRowRank())
      return emitOpError() << "expects '" << named.second
                           << "' to have the first 1 to " << getRowRank()
                           << " axes of 'scores', but found "
                           << named.first.getType();
  auto source = getScores().getDefiningOp<IndexScoresOp>();
  if (source && source.getRelative() && getStarts() &&
      getStarts() == source.getStarts())
    return emitOpError("would apply 'starts' a second time, since its scores "
                       "are 'relative'");
  if (getKeepHidden() && source)
    return emitOpError("cannot have 'keep_hidden' over 'mla.index_scores', "
                       "whose -inf stands for a key that is out of range");
  if (bool(getTable()) != bool(getPageSize()))
    return emitOpError("expects both 'table' and 'page_size', or neither");
  if (int64_t k = getType().getShape().back();
      !getK() && (ShapedType::isDynamic(k) || k > kMaxTopK))
    return emitOpError() << "expects 'k', or a last axis of at most "
                         << kMaxTopK << ", but found " << getType();
  return failure(failed(verifyOneSize(*this, getIndices(), {getK(), "k"})) ||
                 failed(verifyAxisMatches(*this, getAxisMatches())));
}

} // namespace mlac::mla
