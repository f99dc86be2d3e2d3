#include "dialect/MLA/MLA.h"

using namespace mlir;

namespace mlac::mla {

void OnlineSoftmaxOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getWeights(), "weights");
  setName(getAlpha(), "alpha");
  setName(getNewMax(), "max");
  setName(getNewSum(), "sum");
}

LogicalResult OnlineSoftmaxOp::verify() {
  return verifyAxisMatches(
      *this, AxisMatch{"rows", {getMax(), "max", 0}, {getScores(), "scores", 0}});
}

LogicalResult AccumulateOp::verify() {
  Axis rows{getAcc(), "acc", 0};
  SmallVector<AxisMatch> matches{
      {"rows", {getWeights(), "weights", 0}, rows},
      {"keys", {getValues(), "values", 0}, {getWeights(), "weights", 1}},
      {"columns", {getValues(), "values", 1}, {getAcc(), "acc", 1}}};
  if (getAlpha())
    matches.push_back({"rows", {getAlpha(), "alpha", 0}, rows});
  return verifyAxisMatches(*this, matches);
}

} // namespace mlac::mla
