#include "lib/Reference/Queries.h"
#include "lib/Reference/Softmax.h"
#include "mlir/IR/Threading.h"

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
  double dot(const Factor &other) const {
    return std::transform_reduce(values.begin(), values.end(),
                                 other.values.begin(), 0.0);
  }

  std::vector<double> values;
  double scale;
};

class IndexScores {
public:
  IndexScores(mla::IndexScoresOp op, Frame &frame, const Queries &queries,
              const Storage &queryRows)
      : op(op), frame(frame), queries(queries), queryRows(queryRows),
        view(frame.getView(op.getView()).front()), block(op.getBlockSize()),
        groups(op.getBlock() ? queries.heads : queries.kvHeads) {}

  LogicalResult run();

private:
  int64_t countColumns();
  Stretch getRange(int64_t row);
  int64_t getOrigin(Stretch range) {
    return op.getRelative() ? range.begin : 0;
  }
  /// The columns of a range.
  Stretch toColumns(Stretch range) {
    return {(range.begin - getOrigin(range)) / block,
            llvm::divideCeilSigned(range.end - getOrigin(range), block)};
  }
  std::vector<double> computeGroup(int64_t row, int64_t group);

  mla::IndexScoresOp op;
  Frame &frame;
  const Queries &queries;
  const Storage &queryRows;
  const Gather &view;
  int64_t block, groups, columns = 0;
};

} // namespace

int64_t IndexScores::countColumns() {
  if (op.getColumns())
    return frame.getInteger(op.getColumns());
  int64_t size = op.getScores().getType().getShape().back();
  return ShapedType::isStatic(size)
             ? size
             : llvm::divideCeilSigned(view.getWholeCapacity(), block);
}

Stretch IndexScores::getRange(int64_t row) {
  std::optional<Selection> selection = queries.select(row, 0);
  if (!selection)
    return {0, 0};
  int64_t keys = view.countKeys(*selection);
  Stretch range{0, std::min(keys, queries.getVisibleEnd(*selection))};
  if (std::optional<Tensor> starts = frame.findTensor(op.getStarts()))
    range.begin = std::clamp<int64_t>(starts->getInteger(row), 0, keys);
  if (std::optional<Tensor> ends = frame.findTensor(op.getEnds()))
    range.end = std::min(range.end, ends->getInteger(row));
  range.end = std::min(range.end, getOrigin(range) + columns * block);
  return range.begin < range.end ? range : Stretch{0, 0};
}

std::vector<double> IndexScores::computeGroup(int64_t row, int64_t group) {
  std::vector<double> scores(columns, op.cleans() ? -kInfinity : kUnwritten);
  Stretch range = getRange(row), written = toColumns(range);
  if (range.getSize() == 0)
    return scores;
  std::fill_n(scores.begin() + written.begin, written.getSize(), -kInfinity);

  int64_t size = queries.heads / groups;
  int64_t firstHead = row * queries.heads + group * size;
  std::vector<Factor> heads;
  for (int64_t head : llvm::seq(firstHead, firstHead + size))
    heads.emplace_back(queryRows, head, view.element);
  std::optional<Tensor> weights = frame.findTensor(op.getWeights());
  for (Entry entry : view.getEntries(
           *queries.select(row, group * queries.kvHeads / groups))) {
    if (entry.position < range.begin || entry.position >= range.end)
      continue;
    Factor key(view.storage, entry.row, view.element);
    double sum = 0;
    for (auto [index, head] : llvm::enumerate(heads)) {
      double product = head.dot(key);
      if (!std::isfinite(product))
        product = NAN;
      else if (weights)
        product = weights->getFloat(firstHead + int64_t(index)) *
                  std::max(product, 0.0);
      sum += head.scale * product;
    }
    double own = view.tensorScale * key.scale * sum;
    double &score = scores[(entry.position - getOrigin(range)) / block];
    score = std::isfinite(own) ? std::max(score, own) : NAN;
  }
  return scores;
}

LogicalResult IndexScores::run() {
  columns = countColumns();
  Shape shape(frame.getShape(op.getQuery()).drop_back(2));
  if (op.getLengths() && failed(frame.addExactResult(op.getLengths(), shape)))
    return failure();
  for (int64_t row : llvm::seq(queries.getCount())) {
    Stretch range = getRange(row);
    frame.flops +=
        2.0 * double(range.getSize() * queries.heads * queryRows.getWidth());
    if (op.getLengths())
      frame.tensors.at(op.getLengths()).setInteger(row, toColumns(range).end);
  }

  int64_t rowRank = std::ssize(shape);
  shape.append({groups, columns});
  std::vector<int64_t> rows = frame.selectRows(op, queries.getCount());
  FailureOr<Tensor> result =
      frame.addResult(op.getScores(), shape, rowRank, rows);
  if (failed(result))
    return failure();
  parallelFor(op.getContext(), 0, rows.size() * groups, [&](int64_t number) {
    int64_t offset = number * columns;
    for (double score : computeGroup(rows[number / groups], number % groups))
      result->setFloat(offset++, score);
  });
  return success();
}

LogicalResult evaluate(mla::IndexScoresOp op, Frame &frame) {
  FailureOr<Queries> queries = Queries::create(op, frame);
  if (failed(queries))
    return failure();
  FailureOr<Storage> storage = frame.getStorage(op, op.getStorage());
  if (failed(storage))
    return failure();
  return IndexScores(op, frame, *queries, *storage).run();
}

} // namespace mlac::reference
