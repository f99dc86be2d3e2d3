#include "lib/Reference/ScalarOps.h"
#include "lib/Reference/Softmax.h"
#include "mlir/IR/Threading.h"

#include <numeric>

using namespace mlir;

namespace mlac::reference {
namespace {

/// Where a query is among the requests.
struct Place {
  int64_t request;
  /// Its number in the request, which has `queries`.
  int64_t query, queries;
};

/// A valid and visible entry of one part of the view.
struct Key {
  const Gather *part;
  Entry entry;
};

/// One `mla.attention` whose operands are known to be sound.
class Attention {
public:
  Attention(mla::AttentionOp op, Frame &frame)
      : op(op), frame(frame), query(frame.getTensor(op.getQuery())),
        view(frame.getView(op.getView())), heads(query.getSizeFromEnd(2)),
        width(query.getSizeFromEnd(1)),
        kvHeads(view.front().storage.getKVHeads()), results(op, frame) {}

  LogicalResult run();

private:
  void placeQueries();
  int64_t getQueryPosition(Selection selection);
  std::vector<Key> getKeys(int64_t row, int64_t kvHead);
  FailureOr<std::vector<double>>
  computeScores(int64_t row, int64_t head, ArrayRef<Key> keys,
                ArrayRef<std::vector<double>> values);
  LogicalResult computeGroup(int64_t index, int64_t kvHead);

  mla::AttentionOp op;
  Frame &frame;
  Tensor query;
  const View &view;
  int64_t heads, width, kvHeads;
  SoftmaxResults results;
  /// Of each row; none for a query in no request.
  std::vector<std::optional<Place>> places;
  std::optional<ScalarRegion> scoreRegion;
};

void Attention::placeQueries() {
  places.resize(ShapedType::getNumElements(query.getShape().drop_back(2)));
  int64_t queries = query.getSizeFromEnd(3);
  std::optional<Tensor> offsets = frame.findTensor(op.getQueryOffsets());
  if (!offsets) {
    for (int64_t row : llvm::seq(std::ssize(places)))
      places[row] = {row / queries, row % queries, queries};
    return;
  }
  for (int64_t request = 0; request + 1 < offsets->getSize(); ++request) {
    Stretch stretch = Stretch::between(*offsets, request, queries);
    for (int64_t t : llvm::seq(stretch.getSize()))
      places[stretch.begin + t] = {request, t, stretch.getSize()};
  }
}

int64_t Attention::getQueryPosition(Selection selection) {
  auto [request, number, queries] = *places[selection.row];
  Value offset = op.getOffset();
  if (!offset)
    return number + view.front().countKeys(selection) * op.getKeyStride() -
           queries;
  if (isa<TensorType>(offset.getType()))
    return number + frame.getTensor(offset).getInteger(request);
  return number + std::get<APInt>(frame.getScalar(offset)).getSExtValue();
}

std::vector<Key> Attention::getKeys(int64_t row, int64_t kvHead) {
  std::vector<Key> keys;
  if (!places[row])
    return keys;
  Selection selection{places[row]->request, row, kvHead};
  bool causal = op.getCausal();
  int64_t stride = op.getKeyStride();
  int64_t position = getQueryPosition(selection);
  for (const Gather &part : view)
    for (Entry entry : part.getEntries(selection))
      if (!causal || (entry.position + 1) * stride - 1 <= position)
        keys.push_back({&part, entry});
  return keys;
}

FailureOr<std::vector<double>>
Attention::computeScores(int64_t row, int64_t head, ArrayRef<Key> keys,
                         ArrayRef<std::vector<double>> values) {
  std::vector<double> q(width);
  for (int64_t d = 0; d < width; ++d)
    q[d] = query.getFloat((row * heads + head) * width + d);
  double scale =
      frame.getFactor(op.getScale()) * frame.getFactor(op.getQueryScale());

  std::vector<double> scores;
  for (auto [key, k] : llvm::zip_equal(keys, values)) {
    Scalar score =
        scale * std::transform_reduce(q.begin(), q.end(), k.begin(), 0.0);
    Selection selection{places[row]->request, row, head / (heads / kvHeads)};
    if (scoreRegion)
      score =
          (*scoreRegion)({score, makeIndex(selection.request), makeIndex(head),
                          makeIndex(getQueryPosition(selection)),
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
  std::vector<std::vector<double>> values;
  for (const Key &key : keys)
    values.push_back(key.part->readRow(key.entry.row));
  for (int64_t head : llvm::seq(kvHead * size, (kvHead + 1) * size)) {
    FailureOr<std::vector<double>> scores =
        computeScores(row, head, keys, values);
    if (failed(scores))
      return failure();
    results.store(index, head, {*scores, values, op.getValueWidth()});
  }
  return success();
}

LogicalResult Attention::run() {
  if (heads % kvHeads != 0)
    return emitError(op.getLoc())
           << "the " << heads << " heads of 'query' are not a multiple of the "
           << kvHeads << " KV heads";
  if (!op.getScore().empty()) {
    scoreRegion = ScalarRegion::create(op.getScore().front(), frame);
    if (!scoreRegion)
      return failure();
  }

  Shape shape(query.getShape().drop_back());
  if (op.isSplit())
    shape.insert(shape.begin(), 1);
  bool isRounded = !mla::haveOneTensorScale(mla::getGathers(op.getView())) ||
                   llvm::any_of(view, [](const Gather &part) {
                     return part.storage.hasInexactScale();
                   });
  if (failed(results.create(shape, isRounded)))
    return failure();

  placeQueries();
  int64_t flopsPerKey = 2 * heads / kvHeads * (width + op.getValueWidth());
  for (int64_t group : llvm::seq(std::ssize(places) * kvHeads))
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
  if (failed(frame.checkOperands(op, op.getAxisMatches())))
    return failure();
  return Attention(op, frame).run();
}

} // namespace mlac::reference
