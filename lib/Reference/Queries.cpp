#include "lib/Reference/Queries.h"

using namespace mlir;

namespace mlac::reference {

Queries::Queries(mla::ReaderOp op, const Frame &frame)
    : kvHeads(frame.getView(op.getView()).front().storage.getKVHeads()), op(op),
      frame(frame) {
  const Tensor &query = frame.getTensor(op.getQuery());
  heads = query.getSizeFromEnd(2);
  places.resize(ShapedType::getNumElements(query.getShape().drop_back(2)));
  int64_t queries = query.getSizeFromEnd(3);
  std::optional<Tensor> offsets = frame.findTensor(op.getQueryOffsets());
  if (!offsets) {
    for (int64_t row : llvm::seq(std::ssize(places)))
      places[row] = {row / queries, row % queries, queries};
    return;
  }
  for (int64_t request = 0; request + 1 < offsets->getSize(); ++request) {
    if (offsets->getIndex(request + 1) < offsets->getIndex(request))
      break;
    Stretch stretch = Stretch::between(*offsets, request, queries);
    for (int64_t t : llvm::seq(stretch.getSize()))
      places[stretch.begin + t] = {request, t, stretch.getSize()};
  }
}

FailureOr<Queries> Queries::create(mla::ReaderOp op, const Frame &frame) {
  if (failed(frame.checkOperands(op, op.getAxisMatches())))
    return failure();
  Queries queries(op, frame);
  if (queries.heads % queries.kvHeads != 0)
    return emitError(op.getLoc())
           << "the " << queries.heads
           << " heads of 'query' are not a multiple of the " << queries.kvHeads
           << " KV heads";
  return queries;
}

std::optional<Selection> Queries::select(int64_t row, int64_t kvHead) const {
  if (!places[row])
    return std::nullopt;
  return Selection{places[row]->request, row, kvHead};
}

int64_t Queries::getPosition(Selection selection) const {
  auto [request, number, queries] = *places[selection.row];
  Value offset = op.getOffset();
  if (!offset)
    return number - queries +
           frame.getView(op.getView()).front().countKeys(selection) *
               op.getKeyStride();
  if (isa<TensorType>(offset.getType()))
    return number + frame.getTensor(offset).getIndex(request);
  return number + frame.getInteger(offset);
}

Stretch Queries::getVisible(Selection selection) const {
  if (!op.getCausal())
    return {0, std::numeric_limits<int64_t>::max()};
  auto countKeysUpTo = [&](int64_t position) {
    return std::max<int64_t>(position + 1, 0) / op.getKeyStride();
  };
  int64_t position = getPosition(selection);
  return {op.getWindow() ? countKeysUpTo(position - *op.getWindow()) : 0,
          countKeysUpTo(position)};
}

std::vector<Key> Queries::getKeys(int64_t row, int64_t kvHead) const {
  std::vector<Key> keys;
  std::optional<Selection> selection = select(row, kvHead);
  if (!selection)
    return keys;
  Stretch visible = getVisible(*selection);
  for (const Gather &part : frame.getView(op.getView()))
    for (Entry entry : part.getEntries(*selection))
      if (visible.contains(entry.position))
        keys.push_back({&part, entry});
  return keys;
}

double Queries::countFlops(int64_t width) const {
  int64_t flopsPerKey = 2 * heads / kvHeads * width;
  double flops = 0;
  for (int64_t group : llvm::seq(getCount() * kvHeads))
    flops += static_cast<double>(
        flopsPerKey * std::ssize(getKeys(group / kvHeads, group % kvHeads)));
  return flops;
}

} // namespace mlac::reference
