#include "lib/Reference/Frame.h"

using namespace mlir;

namespace mlac::reference {
namespace {

class GatheredView final : public View {
public:
  GatheredView(mla::GatherKVOp op, const Frame &frame)
      : cache(frame.getTensor(op.getCache())),
        indices(frame.getTensor(op.getIndices())) {
    if (op.getLengths())
      lengths = frame.getTensor(op.getLengths());
  }

  int64_t getKVHeads() const override { return cache.getSizeFromEnd(2); }
  int64_t getKeys(int64_t) const override { return cache.getSizeFromEnd(3); }

  std::vector<int64_t> getPositions(Selection selection) const override {
    auto [request, query, kvHead] = selection;
    int64_t slots = indices.getSizeFromEnd(1);
    int64_t row = request * indices.getSizeFromEnd(3) + query;
    int64_t first = (row * getKVHeads() + kvHead) * slots;
    int64_t used = lengths ? std::min(slots, lengths->getInteger(row)) : slots;

    std::vector<int64_t> positions;
    for (int64_t slot = 0; slot < used; ++slot) {
      int64_t index = indices.getInteger(first + slot);
      if (index >= 0 && index < getKeys(request))
        positions.push_back(index);
    }
    return positions;
  }

  void readRow(Selection selection, int64_t position,
               MutableArrayRef<double> row) const override {
    int64_t request = cache.getRank() == 4 ? selection.request : 0;
    int64_t key = request * getKeys(request) + position;
    int64_t offset = (key * getKVHeads() + selection.kvHead) * std::ssize(row);
    for (double &element : row)
      element = cache.getFloat(offset++);
  }

private:
  Tensor cache, indices;
  std::optional<Tensor> lengths;
};

} // namespace

LogicalResult evaluate(mla::GatherKVOp op, Frame &frame) {
  if (failed(frame.checkAxes(op, op.getAxisMatches())))
    return failure();
  frame.views[op.getView()] = std::make_unique<GatheredView>(op, frame);
  return success();
}

} // namespace mlac::reference
