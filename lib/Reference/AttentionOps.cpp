#include "lib/Reference/Frame.h"
#include "lib/Reference/ScalarOps.h"
#include "mlir/IR/Threading.h"

#include <cmath>
#include <numbers>
#include <numeric>

using namespace mlir;

namespace mlac::reference {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Key {
  int64_t position;
  std::vector<double> row;
};

/// One head of one query, before the sink and the options of `lse` apply.
struct Softmax {
  std::vector<double> out;
  double lse = -kInfinity;
  double max = -kInfinity;
};

Softmax attend(ArrayRef<double> scores, ArrayRef<Key> keys,
               int64_t valueWidth) {
  Softmax softmax{std::vector<double>(valueWidth)};
  for (double score : scores)
    if (score > softmax.max || std::isnan(score))
      softmax.max = score;
  if (softmax.max == -kInfinity)
    return softmax;

  double sum = 0;
  for (double score : scores)
    sum += std::exp(score - softmax.max);
  softmax.lse = softmax.max + std::log(sum);

  for (auto [score, key] : llvm::zip_equal(scores, keys)) {
    if (score == -kInfinity)
      continue;
    double weight = std::exp(score - softmax.max) / sum;
    for (int64_t d = 0; d < valueWidth; ++d)
      softmax.out[d] += weight * key.row[d];
  }
  return softmax;
}

/// One `mla.attention` whose operands are known to be sound.
class Attention {
public:
  Attention(mla::AttentionOp op, Frame &frame)
      : op(op), frame(frame), query(frame.getTensor(op.getQuery())),
        view(frame.getView(op.getView())), queries(query.getSizeFromEnd(3)),
        heads(query.getSizeFromEnd(2)), width(query.getSizeFromEnd(1)),
        groupHeads(heads == 0 ? 0 : heads / view.getKVHeads()) {}

  LogicalResult run();

private:
  int64_t getQueryPosition(Selection selection);
  std::vector<int64_t> getVisiblePositions(Selection selection);
  FailureOr<std::vector<double>>
  computeScores(Selection selection, int64_t head, ArrayRef<Key> keys);
  LogicalResult computeGroup(Selection selection, int64_t resultRow);
  void store(Softmax softmax, int64_t resultRow, int64_t head);

  Selection select(int64_t row, int64_t kvHead) const {
    return {row / queries, row % queries, kvHead};
  }

  mla::AttentionOp op;
  Frame &frame;
  Tensor query;
  const View &view;
  int64_t queries, heads, width, groupHeads;
  std::optional<ScalarRegion> scoreRegion;
  /// `out`, `lse` and, if the op has it, `max_logits`.
  SmallVector<Tensor, 3> results;
};

int64_t Attention::getQueryPosition(Selection selection) {
  Value offset = op.getOffset();
  if (!offset)
    return selection.query +
           view.getKeys(selection.request) * op.getKeyStride() - queries;
  if (isa<TensorType>(offset.getType()))
    return selection.query +
           frame.getTensor(offset).getInteger(selection.request);
  return selection.query +
         std::get<APInt>(frame.getScalar(offset)).getSExtValue();
}

std::vector<int64_t> Attention::getVisiblePositions(Selection selection) {
  std::vector<int64_t> positions = view.getPositions(selection);
  if (op.getCausal()) {
    int64_t last = getQueryPosition(selection), stride = op.getKeyStride();
    std::erase_if(positions,
                  [&](int64_t key) { return (key + 1) * stride - 1 > last; });
  }
  return positions;
}

FailureOr<std::vector<double>> Attention::computeScores(Selection selection,
                                                        int64_t head,
                                                        ArrayRef<Key> keys) {
  int64_t row = selection.request * queries + selection.query;
  std::vector<double> q(width);
  for (int64_t d = 0; d < width; ++d)
    q[d] = query.getFloat((row * heads + head) * width + d);
  double scale = std::get<double>(frame.getScalar(op.getScale()));
  int64_t position = getQueryPosition(selection);

  std::vector<double> scores;
  for (const Key &key : keys) {
    Scalar score =
        scale * std::transform_reduce(q.begin(), q.end(), key.row.begin(), 0.0);
    if (scoreRegion)
      score =
          (*scoreRegion)({score, makeIndex(selection.request), makeIndex(head),
                          makeIndex(position), makeIndex(key.position)});
    if (const auto *undefined = std::get_if<Undefined>(&score))
      return emitUndefined(*undefined);
    scores.push_back(std::get<double>(score));
  }
  return scores;
}

void Attention::store(Softmax softmax, int64_t resultRow, int64_t head) {
  bool empty = softmax.max == -kInfinity;
  double factor = 1;
  if (op.getSink() && !empty) {
    double sink = frame.getTensor(op.getSink()).getFloat(head);
    factor = 1 / (1 + std::exp(sink - softmax.lse));
  }
  if (op.getBase2())
    softmax.lse /= std::numbers::ln2;
  if (FloatAttr emptyLse = op.getEmptyLseAttr(); emptyLse && empty)
    softmax.lse = emptyLse.getValueAsDouble();

  int64_t slot = resultRow * heads + head;
  int64_t offset = slot * op.getValueWidth();
  for (double element : softmax.out)
    results[0].setFloat(offset++, factor * element);
  results[1].setFloat(slot, softmax.lse);
  if (op.getMaxLogits())
    results[2].setFloat(slot, softmax.max);
}

/// Computes the heads of one query that share a KV head.
LogicalResult Attention::computeGroup(Selection selection, int64_t resultRow) {
  std::vector<Key> keys;
  for (int64_t position : getVisiblePositions(selection)) {
    keys.push_back({position, std::vector<double>(width)});
    view.readRow(selection, position, keys.back().row);
  }
  int64_t firstHead = selection.kvHead * groupHeads;
  for (int64_t head : llvm::seq(firstHead, firstHead + groupHeads)) {
    FailureOr<std::vector<double>> scores =
        computeScores(selection, head, keys);
    if (failed(scores))
      return failure();
    store(attend(*scores, keys, op.getValueWidth()), resultRow, head);
  }
  return success();
}

LogicalResult Attention::run() {
  if (!op.getScore().empty()) {
    scoreRegion = ScalarRegion::create(op.getScore().front(), frame);
    if (!scoreRegion)
      return failure();
  }

  ArrayRef<int64_t> rowAxes = query.getShape().drop_back(2);
  int64_t rowCount = ShapedType::getNumElements(rowAxes);
  std::vector<int64_t> rows = frame.selectRows(op, rowCount);
  for (Value value : op.getResults()) {
    Shape shape(query.getShape().drop_back());
    if (value == op.getOut())
      shape.push_back(op.getValueWidth());
    FailureOr<Tensor> result =
        frame.addResult(value, shape, std::ssize(rowAxes), rows);
    if (failed(result))
      return failure();
    results.push_back(*result);
  }

  int64_t kvHeads = view.getKVHeads();
  int64_t flopsPerKey = 2 * groupHeads * (width + op.getValueWidth());
  for (int64_t group : llvm::seq(rowCount * kvHeads)) {
    Selection selection = select(group / kvHeads, group % kvHeads);
    frame.flops += static_cast<double>(
        flopsPerKey * std::ssize(getVisiblePositions(selection)));
  }

  return failableParallelForEachN(
      op.getContext(), 0, rows.size() * kvHeads, [&](int64_t group) {
        int64_t resultRow = group / kvHeads;
        return computeGroup(select(rows[resultRow], group % kvHeads),
                            resultRow);
      });
}

} // namespace

LogicalResult evaluate(mla::AttentionOp op, Frame &frame) {
  if (failed(frame.checkAxes(op, op.getAxisMatches())))
    return failure();
  for (Value operand : op->getOperands())
    if (operand.getType().isIntOrFloat() && failed(frame.checkDefined(operand)))
      return failure();

  int64_t heads = frame.getTensor(op.getQuery()).getSizeFromEnd(2);
  int64_t kvHeads = frame.getView(op.getView()).getKVHeads();
  if (heads != 0 && (kvHeads == 0 || heads % kvHeads != 0))
    return emitError(op.getLoc())
           << "the " << heads << " heads of 'query' are not a multiple of the "
           << kvHeads << " KV heads";
  return Attention(op, frame).run();
}

} // namespace mlac::reference
