#include "dialect/MLA/Reader.h"
#include "dialect/MLA/Scores.h"

using namespace mlir;

namespace mlac::mla {

using Named = std::pair<Value, StringRef>;

//===- Scores -------------------------------------------------------------===//

void IndexScoresOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getScores(), "scores");
  if (getLengths())
    setName(getLengths(), "lengths");
}

Computation IndexScoresOp::getComputation() {
  Computation computation{.kind = sumsHeads()
                                      ? Computation::Kind::HeadSums
                                      : Computation::Kind::ScoresByHead};
  for (GatherKVOp view : getGathers(getView())) {
    if (!view.getIndices())
      computation.queryFormat = getStorage().getFormat().dropRowScale();
    computation.keyFormat = view.getStorage().getFormat().dropRowScale();
  }
  return computation;
}

SmallVector<AxisMatch> IndexScoresOp::getAxisMatches() {
  SmallVector<AxisMatch> matches = matchViewAxes(*this);
  matchQueryAxes(matches, *this, getWeights(), "weights", /*hasHeads=*/true);
  matchQueryAxes(matches, *this, getQueryScales(), "query_scales",
                 /*hasHeads=*/true);
  matches.append(ScoreOutput::of(*this)->getAxisMatches());
  return matches;
}

LogicalResult IndexScoresOp::verify() {
  if (getWeights() && getUnitWeights())
    return emitOpError("cannot have both 'weights' and 'unit_weights'");
  KVType rows = getView().getType();
  return failure(
      failed(ScoreOutput::of(*this)->verify()) ||
      (getWeights() &&
       failed(verifyRank(*this, getWeights(), "weights", 2 + isBatched(),
                         listQueryAxes(isBatched()) + ", heads"))) ||
      failed(getStorage().verify(*this, rows.getWidth())) ||
      failed(getStorage().verifyElement(*this, rows)) ||
      failed(verifyAxisMatches(*this, getAxisMatches())));
}

LogicalResult IndexScoresOp::verifyRegions() {
  return verifyScoreRegion(getScore());
}

//===- Top-k --------------------------------------------------------------===//

void TopKOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getIndices(), "indices");
}

constexpr int64_t kMaxRowRank = 3;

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

static LogicalResult verifyTail(TopKOp op) {
  auto source = ScoreOutput::of(op.getScores().getDefiningOp());
  if (!source || !source->op.getCausal() || source->op.getKeyStride() == 1 ||
      source->block)
    return op.emitOpError("can have a 'tail' only over an op's scores for each "
                          "key, which are 'causal' with a 'key_stride'");
  if (source->getCandidates() || op.getSlots() || op.getStarts())
    return op.emitOpError("cannot have a 'tail' with candidates, 'slots' or "
                          "'starts' of its own");
  if (op.getType().getShape().back() == 0)
    return op.emitOpError("expects a column for its 'tail'");
  return success();
}

LogicalResult TopKOp::verify() {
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
  auto source = ScoreOutput::of(getScores().getDefiningOp());
  if (source && source->isRelative && getStarts() &&
      getStarts() == source->starts)
    return emitOpError("would apply 'starts' a second time, since its scores "
                       "are 'relative'");
  if (getKeepHidden() && source)
    return emitOpError("cannot have 'keep_hidden' over 'mla.index_scores', "
                       "whose -inf stands for a key that is out of range");
  if (getSlots() && (!source || source->block || getTable()))
    return emitOpError("can have 'slots' only over an op's scores for each "
                       "key, and with no 'table' of its own");
  if (getTail() && failed(verifyTail(*this)))
    return failure();
  if (bool(getTable()) != bool(getPageSize()))
    return emitOpError("expects both 'table' and 'page_size', or neither");
  if (int64_t k = getType().getShape().back();
      !getK() && (ShapedType::isDynamic(k) || k > kMaxTopK + getTail()))
    return emitOpError() << "expects 'k', or a last axis of at most "
                         << kMaxTopK + getTail() << ", but found " << getType();
  return failure(failed(verifyOneSize(*this, getIndices(), getK(), "k")) ||
                 failed(verifyAxisMatches(*this, getAxisMatches())));
}

//===- Sorting ------------------------------------------------------------===//

SmallVector<AxisMatch> SortIndicesOp::getAxisMatches() {
  SmallVector<AxisMatch> matches;
  int64_t rank = getType().getRank();
  for (auto [tensor, name] :
       {Named(getLengths(), "lengths"), Named(getSorted(), "sorted")})
    if (tensor)
      for (int64_t axis :
           llvm::seq(cast<ShapedType>(tensor.getType()).getRank()))
        matches.push_back({axis + 1 < rank ? "rows" : "slots",
                           {tensor, name, axis},
                           {getIndices(), "indices", axis}});
  return matches;
}

LogicalResult SortIndicesOp::verify() {
  int64_t rowRank = getIndices().getType().getRank() - 1;
  if (rowRank < 1 || rowRank > kMaxRowRank)
    return emitOpError("expects 'indices' of 2 to 4 axes, but found ")
           << getIndices().getType();
  if (getLengths() && (getLengths().getType().getRank() < 1 ||
                       getLengths().getType().getRank() > rowRank))
    return emitOpError() << "expects 'lengths' to have the first 1 to "
                         << rowRank << " axes of 'indices', but found "
                         << getLengths().getType();
  return failure(failed(verifyRank(*this, getSorted(), "sorted", rowRank + 1,
                                   "the axes of 'indices'")) ||
                 failed(verifyAxisMatches(*this, getAxisMatches())));
}

} // namespace mlac::mla
