#include "lib/Reference/Frame.h"

using namespace mlir;

namespace mlac::reference {

Stretch Stretch::between(const Tensor &offsets, int64_t request,
                         int64_t limit) {
  int64_t begin = std::clamp<int64_t>(offsets.getIndex(request), 0, limit);
  return {begin, std::clamp(offsets.getIndex(request + 1), begin, limit)};
}

/// The request's elements of the table or, without one, its slots.
Stretch Gather::getStretch(int64_t request) const {
  int64_t size = countListed();
  if (offsets)
    return Stretch::between(*offsets, request, size);
  int64_t begin = table || hasCachePerRequest ? request * size : 0;
  return {begin, begin + size};
}

int64_t Gather::getCapacity(int64_t request) const {
  return getStretch(request).getSize() * (table ? pageSize : 1);
}

int64_t Gather::getLength(Selection selection) const {
  int64_t most =
      indices ? indices->getSizeFromEnd(1) : getCapacity(selection.request);
  if (!lengths)
    return most;
  int64_t own = hasLengthPerQuery ? selection.row : selection.request;
  int64_t length = lengths->getIndex(own);
  return std::clamp<int64_t>(
      isCumulative ? lengths->getIndex(own + 1) - length : length, 0, most);
}

int64_t Gather::countKeys(Selection selection) const {
  return indices ? getCapacity(selection.request) : getLength(selection);
}

std::optional<int64_t> Gather::findSlot(int64_t request,
                                        int64_t position) const {
  if (position < 0 || position >= getCapacity(request))
    return std::nullopt;
  int64_t begin = getStretch(request).begin;
  if (!table)
    return begin + position;
  int64_t page = table->getIndex(begin + position / pageSize);
  if (page < 0 || page >= pages)
    return std::nullopt;
  return page * pageSize + position % pageSize;
}

int64_t Gather::getPosition(Selection selection, int64_t entry) const {
  if (!indices)
    return entry;
  int64_t list = selection.row * storage.getKVHeads() + selection.kvHead;
  int64_t index =
      indices->getIndex(list * indices->getSizeFromEnd(1) + entry / blockSize);
  return index * blockSize + entry % blockSize;
}

std::vector<Entry> Gather::getEntries(Selection selection) const {
  std::vector<Entry> entries;
  for (int64_t number : llvm::seq(countEntries(selection))) {
    int64_t position = getPosition(selection, number);
    if (std::optional<int64_t> slot = findSlot(selection.request, position))
      entries.push_back(
          {position, *slot * storage.getKVHeads() + selection.kvHead, number});
  }
  return entries;
}

std::vector<double> Gather::readRow(const Storage &from, int64_t row) const {
  std::vector<double> elements(from.getWidth());
  from.decode(row, elements, element, float(innerScale));
  for (double &element : elements)
    element *= tensorScale;
  return elements;
}

LogicalResult evaluate(mla::GatherKVOp op, Frame &frame) {
  FailureOr<Storage> storage = frame.getStorage(op, op.getStorage());
  if (failed(storage) || failed(frame.checkOperands(op, op.getAxisMatches())))
    return failure();
  const Tensor &cache = frame.getTensor(op.getCache());
  std::optional<Storage> values;
  if (op.getValues()) {
    values = frame.getStorage(op, op.getValueStorage());
    if (!values)
      return failure();
  }
  frame.views[op.getView()].push_back({
      .storage = *storage,
      .values = values,
      .element = cast<FloatType>(op.getType().getElementType()),
      .tensorScale = frame.getFactor(op.getTensorScale()),
      .pageSize = op.getPaged() ? cache.getSizeFromEnd(3) : 1,
      .blockSize = op.getBlockSize(),
      .pages = cache.getSizeFromEnd(op.getPaged() ? 4 : 3),
      .hasCachePerRequest = op.getStorage().isPerRequest(),
      .hasLengthPerQuery = op.hasLengthPerQuery(),
      .isCumulative = op.getCumulative(),
      .indices = frame.findTensor(op.getIndices()),
      .lengths = frame.findTensor(op.getLengths()),
      .table = frame.findTensor(op.getTable()),
      .offsets = frame.findTensor(op.getOffsets()),
  });
  return success();
}

LogicalResult evaluate(mla::ConcatKVOp op, Frame &frame) {
  View view;
  for (Value part : op.getParts())
    llvm::append_range(view, frame.getView(part));
  if (!mla::haveOneTensorScale(mla::getGathers(op.getView())))
    for (Gather &part : view)
      part.innerScale = std::exchange(part.tensorScale, 1);
  frame.views[op.getView()] = std::move(view);
  return success();
}

/// Any partition is right, so this one has a single part.
LogicalResult evaluate(mla::SplitKOp op, Frame &frame) {
  View whole = frame.getView(op.getWhole());
  frame.views[op.getParts()] = std::move(whole);
  return success();
}

} // namespace mlac::reference
