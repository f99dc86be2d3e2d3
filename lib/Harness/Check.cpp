#include "lib/Harness/Check.h"

#include "dialect/MLA/MLA.h"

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
  std::vector<Tensor> results;
  for (const NamedTensor &output : outputs.take_back(function.getNumResults()))
    results.push_back(output.tensor);
  std::optional<reference::Evaluation> evaluation =
      reference::interpret(function, values, rows, results);
  if (!evaluation)
    return makeError("cannot interpret '{0}'", function.getName());
  return std::move(*evaluation);
}

static auto chooseComparison(Value result) -> decltype(&compareRows) {
  Operation *op = result.getDefiningOp();
  if (isa<mla::IndexScoresOp>(op))
    return compareScores;
  // Logits and their log-sums are no weighted sums of values.
  bool holdsLogits = isa<mla::AttentionOp, mla::CombineOp>(op) &&
                     cast<OpResult>(result).getResultNumber() > 0;
  return holdsLogits ? compareElements : compareRows;
}

std::vector<Judgement> judge(func::FuncOp function,
                             ArrayRef<NamedTensor> outputs,
                             const reference::Evaluation &expected) {
  std::vector<Judgement> judgements;
  auto add = [&](const reference::Result &wanted, auto compare,
                 const reference::Result *lossy = nullptr) {
    const NamedTensor &found = outputs.consume_front();
    Verdict verdict = compare(found.tensor, wanted);
    // `lossy` is a permission, so either result is right.
    if (!verdict.passed && lossy && lossy->isLossy) {
      Verdict rounded = compare(found.tensor, *lossy);
      verdict = {rounded.passed,
                 "lossy: " + rounded.description +
                     "; from the exact result: " + verdict.description};
    }
    judgements.push_back({found.name, wanted.rows.size(), verdict});
  };
  for (const reference::Result &wanted : expected.written)
    add(wanted, compareBits);
  for (auto [index, wanted, value] : llvm::enumerate(
           expected.results, function.front().getTerminator()->getOperands()))
    add(wanted, wanted.isExact ? compareBits : chooseComparison(value),
        expected.lossyResults.empty() ? nullptr
                                      : &expected.lossyResults[index]);
  return judgements;
}

} // namespace mlac::run
