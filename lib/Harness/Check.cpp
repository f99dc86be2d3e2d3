#include "lib/Harness/Check.h"

#include "dialect/MLA/Scores.h"

#include <numeric>

using namespace mlir;

namespace mlac::run {

Expected<reference::Evaluation> interpret(func::FuncOp function,
                                          ArrayRef<NamedTensor> arguments,
                                          int64_t rows,
                                          ArrayRef<NamedTensor> outputs) {
  std::vector<Argument> values;
  for (auto [type, named] :
       llvm::zip_equal(function.getArgumentTypes(), arguments))
    values.push_back(isa<ShapedType>(type) ? Argument(named.tensor)
                                           : Argument(named.tensor.get(0)));
  std::vector<Tensor> proposals;
  for (const NamedTensor &output : outputs)
    proposals.push_back(output.tensor);
  std::optional<reference::Evaluation> evaluation =
      reference::interpret(function, values, rows, proposals);
  if (!evaluation)
    return makeError("cannot interpret '{0}'", function.getName());
  return std::move(*evaluation);
}

/// `value` is what the function returns, and `expected` its reference.
static Verdict compare(const Tensor &found, Value value,
                       const reference::Result &expected) {
  using enum reference::ErrorSource;
  if (expected.isExact)
    return compareBits(found, expected);
  if (mla::ScoreOutput::of(value.getDefiningOp()))
    return compareScores(found, expected);
  reference::ErrorSource source = expected.accuracy.source;
  // Logits and their log-sums are no weighted sums of values.
  if (reference::holdsLogits(value) && source <= Arithmetic)
    return compareElements(found, expected);
  if (!reference::holdsLogits(value) &&
      isa<mla::AttentionOp, mla::CombineOp, mla::LoadKVOp>(
          value.getDefiningOp()))
    return compareRows(found, expected);
  return compareComputed(found, expected);
}

std::vector<Judgement> judge(func::FuncOp function,
                             ArrayRef<NamedTensor> outputs,
                             const reference::Evaluation &expected) {
  SmallVector<Value> values = reference::getOutputs(function);
  std::vector<Judgement> judgements;
  size_t written = expected.written.size();
  for (auto [index, found, value] : llvm::enumerate(outputs, values)) {
    const reference::Result &wanted = index < written
                                          ? expected.written[index]
                                          : expected.results[index - written];
    Verdict verdict = compare(found.tensor, value, wanted);
    // `lossy` is a permission, so either result is right, for each head of each
    // query: those that share a gather are exact.
    if (!verdict.passed && !expected.lossyOutputs.empty() &&
        expected.lossyOutputs[index].accuracy.isLossy) {
      reference::Result lossy = expected.lossyOutputs[index];
      if (!lossy.isExact && !wanted.isExact)
        lossy =
            takeNearer(found.tensor, lossy, wanted,
                       reference::holdsLogits(value)
                           ? 1
                           : std::gcd(lossy.shape.back(), lossy.getRowSize()));
      Verdict rounded = compare(found.tensor, value, lossy);
      verdict = {rounded.passed,
                 "lossy: " + rounded.description +
                     "; from the exact result: " + verdict.description};
    }
    judgements.push_back({found.name, wanted.rows.size(), verdict});
  }
  return judgements;
}

} // namespace mlac::run
