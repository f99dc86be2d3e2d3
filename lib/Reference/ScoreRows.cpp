#include "lib/Reference/ScoreRows.h"

#include "mlir/IR/Threading.h"

#include <cmath>

using namespace mlir;

namespace mlac::reference {
namespace {

class ScoreRows {
public:
  ScoreRows(const mla::ScoreOutput &output, const Queries &queries,
            Frame &frame, ScoreFunction score)
      : output(output), queries(queries), frame(frame), score(score),
        view(frame.getView(output.op.getView()).front()),
        block(output.getBlockSize()),
        groups(output.isByHead ? queries.heads : queries.kvHeads) {}

  LogicalResult run();

private:
  int64_t countColumns();
  /// The positions from `starts` to `ends`.
  Stretch getBounds(int64_t row);
  /// Among the view's entries.
  Stretch getRange(int64_t row);
  std::optional<int64_t> findTail(int64_t row);
  int64_t getOrigin(Stretch range) {
    return output.isRelative ? range.begin : 0;
  }
  /// The columns of a range.
  Stretch toColumns(Stretch range) {
    return {(range.begin - getOrigin(range)) / block,
            llvm::divideCeilSigned(range.end - getOrigin(range), block)};
  }
  FailureOr<std::vector<double>> computeGroup(int64_t row, int64_t group);

  const mla::ScoreOutput &output;
  const Queries &queries;
  Frame &frame;
  ScoreFunction score;
  const Gather &view;
  int64_t block, groups, columns = 0;
};

} // namespace

int64_t ScoreRows::countColumns() {
  if (output.columns)
    return frame.getInteger(output.columns);
  int64_t size = cast<ShapedType>(output.scores.getType()).getShape().back();
  if (ShapedType::isStatic(size))
    return size;
  return view.indices ? view.indices->getSizeFromEnd(1) * view.blockSize
                      : llvm::divideCeilSigned(view.getWholeCapacity(), block);
}

Stretch ScoreRows::getBounds(int64_t row) {
  Stretch bounds{0, INT32_MAX};
  if (std::optional<Tensor> starts = frame.findTensor(output.starts))
    bounds.begin = std::max<int64_t>(starts->getIndex(row), 0);
  if (std::optional<Tensor> ends = frame.findTensor(output.ends))
    bounds.end = ends->getIndex(row);
  return bounds;
}

std::optional<int64_t> ScoreRows::findTail(int64_t row) {
  std::optional<Selection> selection = queries.select(row, 0);
  int64_t positions = selection ? queries.getPosition(*selection) + 1 : 0;
  int64_t stride = output.op.getKeyStride();
  Stretch bounds{getBounds(row).begin, INT32_MAX};
  if (positions % stride <= 0 || !bounds.contains(positions / stride))
    return std::nullopt;
  return positions / stride - getOrigin(bounds);
}

Stretch ScoreRows::getRange(int64_t row) {
  std::optional<Selection> selection = queries.select(row, 0);
  if (!selection)
    return {0, 0};
  if (view.indices)
    return {0, std::min(view.countEntries(*selection), columns)};
  Stretch range = getBounds(row);
  range.end = std::min({range.end, view.countKeys(*selection),
                        queries.getVisible(*selection).end});
  range.end = std::min(range.end, getOrigin(range) + columns * block);
  return range.begin < range.end ? range : Stretch{0, 0};
}

FailureOr<std::vector<double>> ScoreRows::computeGroup(int64_t row,
                                                       int64_t group) {
  std::vector<double> result(columns, output.cleans() ? -HUGE_VAL : kUnwritten);
  Stretch range = getRange(row), written = toColumns(range);
  if (range.getSize() == 0)
    return result;
  std::fill_n(result.begin() + written.begin, written.getSize(), -HUGE_VAL);

  std::vector<Key> keys =
      queries.getKeys(row, group * queries.kvHeads / groups);
  Stretch bounds = getBounds(row);
  llvm::erase_if(keys, [&](const Key &key) {
    return !range.contains(key.entry.number) ||
           !bounds.contains(key.entry.position);
  });
  int64_t size = queries.heads / groups;
  FailureOr<std::vector<double>> scores =
      score(row, {group * size, (group + 1) * size}, keys);
  if (failed(scores))
    return failure();
  for (auto [key, own] : llvm::zip_equal(keys, *scores))
    if (double &best = result[(key.entry.number - getOrigin(range)) / block];
        own > best || std::isnan(own))
      best = own;
  return result;
}

LogicalResult ScoreRows::run() {
  Operation *op = output.op;
  if (failed(frame.checkScalar(output.columns)))
    return failure();
  columns = countColumns();
  Shape shape(frame.getShape(output.op.getQuery()).drop_back(2));
  if (output.lengths && failed(frame.addTensor(output.lengths, shape)))
    return failure();
  std::vector<ScoreOrigin> &origins = frame.scoreOrigins[output.scores];
  for (int64_t row : llvm::seq(queries.getCount())) {
    Stretch range = getRange(row);
    std::optional<Selection> selection = queries.select(row, 0);
    origins.push_back(
        {selection ? selection->request : 0, getOrigin(range), findTail(row)});
    frame.flops +=
        2.0 * double(range.getSize() * queries.heads * view.storage.getWidth());
    if (output.lengths)
      frame.tensors.at(output.lengths).setInteger(row, toColumns(range).end);
  }

  int64_t rowRank = std::ssize(shape);
  shape.append({groups, columns});
  std::vector<int64_t> rows = frame.selectRows(op, queries.getCount());
  FailureOr<Tensor> result =
      frame.addResult(output.scores, shape, rowRank, rows);
  if (failed(result))
    return failure();
  return failableParallelForEachN(
      op->getContext(), 0, rows.size() * groups, [&](int64_t number) {
        auto scores = computeGroup(rows[number / groups], number % groups);
        if (failed(scores))
          return failure();
        int64_t offset = number * columns;
        for (double own : *scores)
          result->setFloat(offset++, own);
        return success();
      });
}

LogicalResult computeScoreRows(const mla::ScoreOutput &output,
                               const Queries &queries, Frame &frame,
                               ScoreFunction score) {
  return ScoreRows(output, queries, frame, score).run();
}

} // namespace mlac::reference
