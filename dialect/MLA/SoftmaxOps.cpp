#include "dialect/MLA/MLA.h"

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

LogicalResult OnlineSoftmaxOp::verify() {
  for (Value peak : {getPeak(), getNewPeak()})
    if ((getPeak() || getNewPeak()) &&
        (!peak || peak.getType() != getMax().getType()))
      return emitOpError(
          "expects 'peak' and its result to have the type of 'max'");
  if (getFall() && !(getPeak() && getRounding()))
    return emitOpError("expects 'peak' and 'rounding' with 'fall'");
  return verifyAxisMatches(
      *this,
      AxisMatch{"rows", {getMax(), "max", 0}, {getScores(), "scores", 0}});
}

LogicalResult AccumulateOp::verify() {
  int64_t columns = getAcc().getType().getDimSize(1);
  if (getValues().getType().getDimSize(1) < columns)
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
