#include "lib/Reference/VectorOps.h"

#include "dialect/MLA/RowProgram.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>
#include <numeric>

using namespace mlir;

namespace mlac::reference {
namespace {

using Floats = std::vector<double>;

struct VectorOps {
  void run(mla::ReduceOp op) {
    ArrayRef<double> vector = values.at(op.getVector());
    size_t groups = mla::isFeatureVector(op) ? mla::getWidth(op) : 1;
    mla::Reduction kind = op.getKind();
    Floats results(groups, kind == mla::Reduction::Add ? 0 : -HUGE_VAL);
    for (auto [index, element] : llvm::enumerate(vector)) {
      double &result = results[index / (vector.size() / groups)];
      if (kind == mla::Reduction::Add)
        result += element;
      else if (element > result ||
               (kind == mla::Reduction::Maximum && std::isnan(element)))
        result = element;
    }
    values[op] = std::move(results);
  }

  void run(mla::SwapFeaturesOp op) {
    ArrayRef<double> vector = values.at(op.getVector());
    Floats swapped;
    for (size_t index : llvm::seq(vector.size()))
      swapped.push_back(vector[index ^ op.getDistance()]);
    values[op] = std::move(swapped);
  }

  /// FP8 is rounded where it is read; see `getElementFunction`.
  void run(mla::NarrowOp op) {
    double limit = toDouble(APFloat::getLargest(
        cast<FloatType>(op.getType().getElementType()).getFloatSemantics()));
    Floats narrowed = values.at(op.getVector());
    for (double &element : narrowed)
      element = std::clamp(element, -limit, limit);
    values[op] = std::move(narrowed);
  }

  void run(mla::DotOp op) {
    Floats row = values.at(op.getRow()), products, scales;
    if (rounding)
      rounding->apply(row);
    for (const DecodedKey &key : keys) {
      products.push_back(
          std::transform_reduce(row.begin(), row.end(), key.row.begin(), 0.0));
      scales.push_back(key.scale);
    }
    values[op.getProducts()] = std::move(products);
    if (op.getScales())
      values[op.getScales()] = std::move(scales);
  }

  void run(mla::OnlineSoftmaxOp op) {
    Floats weights = values.at(op.getScores());
    double largest = -HUGE_VAL, max = getScalar(op.getMax());
    for (double score : weights)
      largest = std::fmax(largest, score);
    // A whole power of two leaves the weights' significant bits as they are.
    double newMax = std::fmax(max, rounding ? std::ceil(largest) : largest);
    auto weigh = [&](double score) {
      return score == -HUGE_VAL ? 0 : std::exp2(score - newMax);
    };
    double alpha = weigh(max), sum = getScalar(op.getSum()) * alpha;
    for (double &weight : weights) {
      weight = rounding ? roundWeight(weigh(weight)) : weigh(weight);
      sum += weight;
    }
    if (op.getPeak()) {
      double peak = std::fmax(getScalar(op.getPeak()), largest);
      values[op.getNewPeak()] = {peak};
    }
    values[op.getWeights()] = std::move(weights);
    values[op.getAlpha()] = {alpha};
    values[op.getNewMax()] = {newMax};
    values[op.getNewSum()] = {sum};
  }

  /// Rounding the weights is an error that compiled code is allowed, as in
  /// `mla.attention`. Here it would make the result depend on the tiles.
  void run(mla::AccumulateOp op) {
    Floats sums = values.at(op.getAcc());
    double alpha = op.getAlpha() ? getScalar(op.getAlpha()) : 1;
    for (double &sum : sums)
      sum *= alpha;
    for (auto [weight, key] :
         llvm::zip_equal(values.at(op.getWeights()), keys)) {
      const double *row = (key.values.empty() ? key.row : key.values).data();
      for (double &sum : sums)
        sum += weight * *row++;
    }
    values[op] = std::move(sums);
  }

  double getScalar(Value value) const { return values.at(value).front(); }

  FloatValues &values;
  ArrayRef<DecodedKey> keys;
  std::optional<QueryRounding> rounding;
};

} // namespace

void runVectorOp(Operation *op, FloatValues &values, ArrayRef<DecodedKey> keys,
                 std::optional<QueryRounding> rounding) {
  TypeSwitch<Operation *>(op)
      .Case<mla::AccumulateOp, mla::DotOp, mla::NarrowOp, mla::OnlineSoftmaxOp,
            mla::ReduceOp, mla::SwapFeaturesOp>(
          [&](auto known) { VectorOps{values, keys, rounding}.run(known); })
      .DefaultUnreachable("the verifier allows no other op in a row program");
}

} // namespace mlac::reference
