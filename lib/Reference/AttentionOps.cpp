#include "lib/Reference/Queries.h"
#include "lib/Reference/ScalarOps.h"
#include "lib/Reference/Softmax.h"
#include "mlir/IR/Threading.h"

#include <numeric>

using namespace mlir;

namespace mlac::reference {
namespace {

/// One `mla.attention` whose operands are known to be sound.
class Attention {
public:
  Attention(mla::AttentionOp op, Frame &frame, const Queries &queries)
      : op(op), frame(frame), queries(queries),
        query(frame.getTensor(op.getQuery())), heads(queries.heads),
        width(query.getSizeFromEnd(1)), kvHeads(queries.kvHeads),
        results(op, frame), rounding(frame.startLossy(op, op.getLossy())) {}

  LogicalResult run();

private:
  FailureOr<std::vector<double>>
  computeScores(int64_t row, int64_t head, ArrayRef<Key> keys,
                ArrayRef<std::vector<double>> rows);
  LogicalResult computeGroup(int64_t index, int64_t kvHead);

  mla::AttentionOp op;
  Frame &frame;
  const Queries &queries;
  Tensor query;
  int64_t heads, width, kvHeads;
  SoftmaxResults results;
  std::optional<QueryRounding> rounding;
  std::optional<ScalarRegion> scoreRegion;
};

FailureOr<std::vector<double>>
Attention::computeScores(int64_t row, int64_t head, ArrayRef<Key> keys,
                         ArrayRef<std::vector<double>> rows) {
  std::vector<double> q(width);
  for (int64_t d = 0; d < width; ++d)
    q[d] = query.getFloat((row * heads + head) * width + d);
  if (rounding)
    rounding->apply(q);
  double scale =
      frame.getFactor(op.getScale()) * frame.getFactor(op.getQueryScale());

  std::vector<double> scores;
  for (auto [key, k] : llvm::zip_equal(keys, rows)) {
    double product = std::transform_reduce(q.begin(), q.end(), k.begin(), 0.0);
    Scalar score = std::isfinite(product) ? scale * product : NAN;
    Selection selection = *queries.select(row, head / (heads / kvHeads));
    if (scoreRegion)
      score =
          (*scoreRegion)({score, makeIndex(selection.request), makeIndex(head),
                          makeIndex(queries.getPosition(selection)),
                          makeIndex(key.entry.position)});
    if (const auto *undefined = std::get_if<Undefined>(&score))
      return emitUndefined(*undefined);
    scores.push_back(std::get<double>(score));
  }
  return scores;
}

/// Computes the heads of one query that share a KV head.
LogicalResult Attention::computeGroup(int64_t index, int64_t kvHead) {
  int64_t row = results.getRows()[index], size = heads / kvHeads;
  std::vector<Key> keys = queries.getKeys(row, kvHead);
  std::vector<std::vector<double>> rows, values;
  for (const auto &[part, entry] : keys) {
    rows.push_back(part->readRow(part->storage, entry.row));
    if (part->values)
      values.push_back(part->readRow(*part->values, entry.row));
  }
  for (int64_t head : llvm::seq(kvHead * size, (kvHead + 1) * size)) {
    FailureOr<std::vector<double>> scores =
        computeScores(row, head, keys, rows);
    if (failed(scores))
      return failure();
    results.store(index, head,
                  {*scores, values.empty() ? rows : values, op.getValueWidth(),
                   rounding.has_value()});
  }
  return success();
}

LogicalResult Attention::run() {
  if (!op.getScore().empty()) {
    scoreRegion = ScalarRegion::create(op.getScore().front(), frame);
    if (!scoreRegion)
      return failure();
  }

  Shape shape(query.getShape().drop_back());
  if (op.isSplit())
    shape.insert(shape.begin(), 1);
  if (failed(results.create(shape)))
    return failure();

  frame.flops += queries.countFlops(width + op.getValueWidth());

  return failableParallelForEachN(
      op.getContext(), 0, results.getRows().size() * kvHeads,
      [&](int64_t group) {
        return computeGroup(group / kvHeads, group % kvHeads);
      });
}

} // namespace

LogicalResult evaluate(mla::AttentionOp op, Frame &frame) {
  FailureOr<Queries> queries = Queries::create(op, frame);
  if (failed(queries))
    return failure();
  return Attention(op, frame, *queries).run();
}

} // namespace mlac::reference
