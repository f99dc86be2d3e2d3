#include "lib/Reference/Softmax.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace mlac::reference {

Softmax::Softmax(ArrayRef<double> scores, ArrayRef<std::vector<double>> values,
                 int64_t width, bool isLossy)
    : out(width) {
  for (double score : scores)
    if (score > max || std::isnan(score))
      max = score;

  // Dividing by a power of two leaves the significant bits as they are.
  using std::numbers::ln2;
  double shift = isLossy ? std::ceil(max / ln2) * ln2 : max;
  auto weigh = [&](double score) {
    if (score == -kInfinity)
      return 0.0;
    double weight = std::exp(score - shift);
    return isLossy ? roundWeight(weight) : weight;
  };
  double sum = 0;
  for (double score : scores)
    sum += weigh(score);
  lse = shift + std::log(sum);

  // A value that is not finite shows, even if its weight is 0.
  for (auto [score, value] : llvm::zip_equal(scores, values)) {
    double weight = sum == 0 ? 0 : weigh(score) / sum;
    for (int64_t d = 0; d < width; ++d)
      out[d] += weight * value[d];
  }
}

LogicalResult SoftmaxResults::create(const Shape &shape) {
  ArrayRef<int64_t> rowAxes = ArrayRef(shape).drop_back();
  heads = shape.back();
  rows = frame.selectRows(op, ShapedType::getNumElements(rowAxes));
  for (OpResult value : op->getResults()) {
    Shape whole = shape;
    if (value.getResultNumber() == 0)
      whole.push_back(valueWidth);
    FailureOr<Tensor> tensor =
        frame.addResult(value, whole, std::ssize(rowAxes), rows);
    if (failed(tensor))
      return failure();
    tensors.push_back(*tensor);
  }
  return success();
}

void SoftmaxResults::store(int64_t index, int64_t head, Softmax softmax) {
  bool empty = softmax.lse == -kInfinity;
  double factor = 1;
  if (sink && !empty)
    factor = 1 / (1 + std::exp(sink->getFloat(head) - softmax.lse));
  if (base2)
    softmax.lse /= std::numbers::ln2;
  if (emptyLse && empty)
    softmax.lse = emptyLse.getValueAsDouble();

  int64_t slot = index * heads + head;
  int64_t offset = slot * valueWidth;
  for (double element : softmax.out)
    tensors[0].setFloat(offset++, factor * element);
  tensors[1].setFloat(slot, softmax.lse);
  if (tensors.size() > 2)
    tensors[2].setFloat(slot, softmax.max);
}

} // namespace mlac::reference
