#include "lib/Reference/Queries.h"
#include "lib/Reference/ScalarOps.h"
#include "lib/Reference/Softmax.h"
#include "mlir/IR/Threading.h"

#include <numeric>

using namespace mlir;

namespace mlac::reference {
namespace {

/// A valid and visible entry of one part of the view.
struct Key {
  const Gather *part;
  Entry entry;
};

/// How `lossy` lets a query be rounded.
struct QueryRounding {
  static std::optional<QueryRounding> find(mla::AttentionOp op) {
    SmallVector<mla::GatherKVOp> parts = mla::getGathers(op.getView());
    if (!op.getLossy() || parts.size() != 1)
      return std::nullopt;
    mla::FormatAttr format = parts.front().getStorage().getFormat();
    if (FloatType type = format.getPlainFp8())
      return QueryRounding{type, format.getWidth()};
    mla::SegmentAttr codes = format.getScaledFp4();
    if (!codes || !isa<Float8E8M0FNUType>(codes.getScale().getType()))
      return std::nullopt;
    return QueryRounding{op.getLossy() == mla::Lossy::Fp4
                             ? codes.getType()
                             : Float8E4M3FNType::get(op.getContext()),
                         mla::kMxGroup};
  }

  void apply(MutableArrayRef<double> query) {
    double limit =
        APFloat::getLargest(type.getFloatSemantics()).convertToDouble();
    for (; !query.empty(); query = query.drop_front(group)) {
      double scale = 0x1p-126;
      for (double element : query.take_front(group))
        while (std::isfinite(element) && std::abs(element) > limit * scale)
          scale *= 2;
      for (double &element : query.take_front(group))
        if (std::isfinite(element))
          element = roundTo(type, element / scale).convertToDouble() * scale;
    }
  }

  FloatType type;
  int64_t group;
};

/// One `mla.attention` whose operands are known to be sound.
class Attention {
public:
  Attention(mla::AttentionOp op, Frame &frame, const Queries &queries)
      : op(op), frame(frame), queries(queries),
        query(frame.getTensor(op.getQuery())),
        view(frame.getView(op.getView())), heads(queries.heads),
        width(query.getSizeFromEnd(1)), kvHeads(queries.kvHeads),
        results(op, frame),
        rounding(frame.isLossy ? QueryRounding::find(op) : std::nullopt) {}

  LogicalResult run();

private:
  std::vector<Key> getKeys(int64_t row, int64_t kvHead);
  FailureOr<std::vector<double>>
  computeScores(int64_t row, int64_t head, ArrayRef<Key> keys,
                ArrayRef<std::vector<double>> rows);
  LogicalResult computeGroup(int64_t index, int64_t kvHead);

  mla::AttentionOp op;
  Frame &frame;
  const Queries &queries;
  Tensor query;
  const View &view;
  int64_t heads, width, kvHeads;
  SoftmaxResults results;
  std::optional<QueryRounding> rounding;
  std::optional<ScalarRegion> scoreRegion;
};

std::vector<Key> Attention::getKeys(int64_t row, int64_t kvHead) {
  std::vector<Key> keys;
  std::optional<Selection> selection = queries.select(row, kvHead);
  if (!selection)
    return keys;
  int64_t end = queries.getVisibleEnd(*selection);
  for (const Gather &part : view)
    for (Entry entry : part.getEntries(*selection))
      if (entry.position < end)
        keys.push_back({&part, entry});
  return keys;
}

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
  std::vector<Key> keys = getKeys(row, kvHead);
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
  if (failed(results.create(shape, rounding.has_value())))
    return failure();

  int64_t flopsPerKey = 2 * heads / kvHeads * (width + op.getValueWidth());
  for (int64_t group : llvm::seq(queries.getCount() * kvHeads))
    frame.flops += static_cast<double>(
        flopsPerKey * std::ssize(getKeys(group / kvHeads, group % kvHeads)));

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
