#include "dialect/MLA/RowProgram.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mlac::mla {

void OnlineSoftmaxOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getWeights(), "weights");
  setName(getAlpha(), "alpha");
  setName(getNewMax(), "max");
  setName(getNewSum(), "sum");
  if (getNewPeak())
    setName(getNewPeak(), "peak");
}

double OnlineSoftmaxOp::getNeutralElement() {
  return -std::numeric_limits<double>::infinity();
}

std::optional<double> OnlineSoftmaxOp::getHiddenResult() { return 0; }

/// Checks that `op`, which has `keys`, is in a step if it is for one row.
static LogicalResult verifyLevel(Operation *op, Value keys) {
  auto reduce = dyn_cast<OnlineReduceOp>(op->getParentOp());
  bool isInStep = reduce && op->getParentRegion() == &reduce.getStep();
  if (isKeyVector(keys) ? isInStep : !getRowProgram(op))
    return success();
  return op->emitOpError("expects a key vector in a 'step', and tiles outside "
                         "row programs");
}

LogicalResult OnlineSoftmaxOp::verify() {
  if (failed(verifyLevel(*this, getScores())))
    return failure();
  if (isKeyVector(getScores()) != getMax().getType().isF32())
    return emitOpError("expects a scalar 'max' for a key vector, and a vector "
                       "for a tile");
  for (Value peak : {getPeak(), getNewPeak()})
    if ((getPeak() || getNewPeak()) &&
        (!peak || peak.getType() != getMax().getType()))
      return emitOpError(
          "expects 'peak' and its result to have the type of 'max'");
  if (isKeyVector(getScores())) {
    if (getScale() || getSlack() || getRounding() || getFall())
      return emitOpError("can have no 'scale', 'slack', 'rounding' or 'fall' "
                         "in a 'step'");
    return success();
  }
  if (getFall() && !(getPeak() && getRounding()))
    return emitOpError("expects 'peak' and 'rounding' with 'fall'");
  return verifyAxisMatches(
      *this,
      AxisMatch{"rows", {getMax(), "max", 0}, {getScores(), "scores", 0}});
}

double AccumulateOp::getNeutralElement() { return 0; }

static LogicalResult verifyForOneRow(AccumulateOp op) {
  auto reduce = cast<OnlineReduceOp>(op->getParentOp());
  if (!isFeatureVector(op.getAcc()) || op.getValueScales() ||
      (op.getAlpha() && !op.getAlpha().getType().isF32()) ||
      reduce.getStep().getNumArguments() == 0 ||
      op.getValues() != reduce.getStep().getArgument(0))
    return op.emitOpError("expects a feature vector, a scalar 'scale' if any, "
                          "and the step's keys");
  SmallVector<GatherKVOp> gathers = getGathers(reduce.getView());
  int64_t own = gathers.empty() ? 0 : gathers.front().getValueWidth();
  int64_t width = getWidth(op), most = reduce.getView().getType().getWidth();
  if (own && own != width)
    return op.emitOpError()
           << "expects 'acc' to be " << own
           << " wide, as the view's 'values' are, but found " << op.getType();
  if (!isValidWidth(width, own ? kMaxWidth : most))
    return op.emitOpError()
           << "expects the width of 'acc' to be a multiple of " << kWidthStep
           << " up to " << (own ? kMaxWidth : most) << ", but found "
           << op.getType();
  return success();
}

LogicalResult AccumulateOp::verify() {
  if (failed(verifyLevel(*this, getWeights())))
    return failure();
  if (isKeyVector(getWeights()))
    return verifyForOneRow(*this);
  auto values = dyn_cast<RankedTensorType>(getValues().getType());
  if (!values || getType().getRank() != 2 ||
      (getAlpha() && getAlpha().getType().isF32()) ||
      (values.getElementType() != getWeights().getType().getElementType() &&
       !values.getElementType().isFloat(8)))
    return emitOpError("expects tiles, with 'values' of FP8 or of the type of "
                       "'weights'");
  int64_t columns = getAcc().getType().getDimSize(1);
  if (values.getDimSize(1) < columns)
    return emitOpError() << "expects 'values' to have at least the " << columns
                         << " columns of 'acc', but found "
                         << getValues().getType();
  Axis rows{getAcc(), "acc", 0};
  SmallVector<AxisMatch> matches{
      {"rows", {getWeights(), "weights", 0}, rows},
      {"keys", {getValues(), "values", 0}, {getWeights(), "weights", 1}}};
  if (getAlpha())
    matches.push_back({"rows", {getAlpha(), "alpha", 0}, rows});
  return verifyAxisMatches(*this, matches);
}

} // namespace mlac::mla
