#include "lib/Reference/ScalarOps.h"
#include "lib/Reference/ScoreRows.h"

#include <cmath>
#include <numeric>

using namespace mlir;

namespace mlac::reference {
namespace {

/// A query or a key, and the scale that multiplies its products from outside.
struct Factor {
  Factor(const Storage &storage, int64_t row, FloatType element)
      : values(storage.getWidth()), scale(storage.readRowScale(row)) {
    storage.withoutRowScale().decode(row, values, element);
  }
  /// NaN if it is not finite.
  double dot(const Factor &other) const {
    double product = std::transform_reduce(values.begin(), values.end(),
                                           other.values.begin(), 0.0);
    return std::isfinite(product) ? product : NAN;
  }

  std::vector<double> values;
  double scale;
};

struct Head {
  int64_t number;
  Factor query;
  double weight;
};

struct IndexScores {
  FailureOr<std::vector<double>> operator()(int64_t row, Stretch numbers,
                                            ArrayRef<Key> keys) const;
  double scoreWithRelu(ArrayRef<Head> heads, const Factor &key) const;
  Scalar scoreWithRegion(ArrayRef<Head> heads, const Factor &key,
                         Selection selection, int64_t position) const;

  const Queries &queries;
  const Storage &queryRows;
  const Gather &view;
  bool sumsHeads;
  std::optional<Tensor> weights;
  std::optional<ScalarRegion> region;
};

} // namespace

double IndexScores::scoreWithRelu(ArrayRef<Head> heads,
                                  const Factor &key) const {
  double sum = 0;
  for (const Head &head : heads) {
    double product = head.query.dot(key);
    // Scores for each head have no relu. `std::max` keeps a NaN that comes
    // first.
    sum += head.query.scale *
           (sumsHeads ? head.weight * std::max(product, 0.0) : product);
  }
  double score = view.tensorScale * key.scale * sum;
  return std::isfinite(score) ? score : NAN;
}

Scalar IndexScores::scoreWithRegion(ArrayRef<Head> heads, const Factor &key,
                                    Selection selection,
                                    int64_t position) const {
  double sum = 0;
  bool isMasked = false;
  for (const Head &head : heads) {
    double product =
        view.tensorScale * key.scale * head.query.scale * head.query.dot(key);
    if (!std::isfinite(product))
      product = NAN;
    Scalar mapped = (*region)(
        {product, makeIndex(selection.request), makeIndex(head.number),
         makeIndex(queries.getPosition(selection)), makeIndex(position)});
    const auto *term = std::get_if<double>(&mapped);
    if (!term)
      return mapped;
    isMasked |= *term == -HUGE_VAL;
    // A NaN shows, even if the region would hide it.
    sum += std::isnan(product) ? NAN : head.weight * *term;
  }
  return isMasked ? -HUGE_VAL : sum;
}

FailureOr<std::vector<double>>
IndexScores::operator()(int64_t row, Stretch numbers,
                        ArrayRef<Key> keys) const {
  std::vector<Head> heads;
  for (int64_t number : llvm::seq(numbers.begin, numbers.end)) {
    int64_t own = row * queries.heads + number;
    heads.push_back({number, Factor(queryRows, own, view.element),
                     weights ? weights->getFloat(own) : 1});
  }
  std::vector<double> scores;
  for (const auto &[part, entry] : keys) {
    Factor key(view.storage, entry.row, view.element);
    Scalar score = region ? scoreWithRegion(heads, key, *queries.select(row, 0),
                                            entry.position)
                          : scoreWithRelu(heads, key);
    if (const auto *undefined = std::get_if<Undefined>(&score))
      return emitUndefined(*undefined);
    scores.push_back(std::get<double>(score));
  }
  return scores;
}

LogicalResult evaluate(mla::IndexScoresOp op, Frame &frame) {
  FailureOr<Queries> queries = Queries::create(op, frame);
  if (failed(queries))
    return failure();
  FailureOr<Storage> storage = frame.getStorage(op, op.getStorage());
  if (failed(storage))
    return failure();
  IndexScores score{*queries, *storage, frame.getView(op.getView()).front(),
                    op.sumsHeads(), frame.findTensor(op.getWeights())};
  if (!op.getScore().empty()) {
    score.region = ScalarRegion::create(op.getScore().front(), frame);
    if (!score.region)
      return failure();
  }
  return computeScoreRows(*mla::ScoreOutput::of(op), *queries, frame, score);
}

} // namespace mlac::reference
