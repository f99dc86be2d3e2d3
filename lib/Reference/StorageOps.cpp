#include "lib/Reference/Frame.h"

using namespace mlir;

namespace mlac::reference {

static std::vector<float> readFloats(const Tensor &tensor, int64_t first,
                                     int64_t count) {
  std::vector<float> values;
  for (int64_t offset : llvm::seq(first, first + count))
    values.push_back(static_cast<float>(tensor.getFloat(offset)));
  return values;
}

static void encodeRow(const Tensor &rows, int64_t from, double tensorScale,
                      Storage &storage, int64_t to) {
  int64_t width = storage.getWidth();
  std::vector<float> values = readFloats(rows, from * width, width);
  for (float &value : values)
    value = unscale(value, static_cast<float>(tensorScale));
  storage.encode(to, values);
}

/// The row of `storage` for one of `slots` and a KV head, if there is one.
static std::optional<int64_t> findRow(const Storage &storage, int64_t slot,
                                      int64_t kvHead) {
  if (slot < 0 || slot >= storage.getRowCount() / storage.getKVHeads())
    return std::nullopt;
  return slot * storage.getKVHeads() + kvHead;
}

LogicalResult evaluate(mla::StoreKVOp op, Frame &frame) {
  FailureOr<Storage> storage = frame.getStorage(op, op.getStorage());
  if (failed(storage) || failed(frame.checkOperands(op, op.getAxisMatches())))
    return failure();
  const Tensor &slots = frame.getTensor(op.getSlots());
  int64_t kvHeads = storage->getKVHeads();
  for (int64_t row : llvm::seq(slots.getSize() * kvHeads))
    if (std::optional<int64_t> place =
            findRow(*storage, slots.getInteger(row / kvHeads), row % kvHeads))
      encodeRow(frame.getTensor(op.getRows()), row,
                frame.getFactor(op.getTensorScale()), *storage, *place);
  return success();
}

LogicalResult evaluate(mla::LoadKVOp op, Frame &frame) {
  FailureOr<Storage> storage = frame.getStorage(op, op.getStorage());
  if (failed(storage) || failed(frame.checkOperands(op, op.getAxisMatches())))
    return failure();
  const Tensor &slots = frame.getTensor(op.getSlots());
  int64_t kvHeads = storage->getKVHeads(), width = storage->getWidth();
  std::vector<int64_t> tokens = frame.selectRows(op, slots.getSize());
  FailureOr<Tensor> result = frame.addResult(
      op.getRows(), {slots.getSize(), kvHeads, width}, /*rowRank=*/1, tokens);
  if (failed(result))
    return failure();

  double factor = frame.getFactor(op.getTensorScale());
  std::vector<double> values(width);
  for (int64_t row : llvm::seq(std::ssize(tokens) * kvHeads)) {
    std::optional<int64_t> place = findRow(
        *storage, slots.getInteger(tokens[row / kvHeads]), row % kvHeads);
    if (!place)
      continue;
    storage->decode(*place, values,
                    cast<FloatType>(op.getType().getElementType()),
                    float(factor));
    for (auto [column, value] : llvm::enumerate(values))
      result->setFloat(row * width + column, value);
  }
  return success();
}

LogicalResult evaluate(mla::QuantizeOp op, Frame &frame) {
  Tensor rows = frame.getTensor(op.getRows());
  for (Value result : op.getResults()) {
    Shape shape(result == op.getTensorScale() ? ArrayRef<int64_t>()
                                              : rows.getShape().drop_back());
    shape.push_back(cast<ShapedType>(result.getType()).getShape().back());
    if (failed(frame.addExactResult(result, shape)))
      return failure();
  }
  if (Value scale = op.getTensorScale()) {
    float amax = getLargestMagnitude(readFloats(rows, 0, rows.getSize()));
    auto max = static_cast<float>(
        op.getStorage().getFormat().getSegments().front().getLimit());
    frame.tensors.at(scale).setFloat(0, amax / max);
  }
  Storage storage(op.getStorage().getFormat(), frame.getTensor(op.getCodes()),
                  frame.findTensor(op.getScales()));
  for (int64_t row : llvm::seq(storage.getRowCount()))
    encodeRow(rows, row, frame.getFactor(op.getTensorScale()), storage, row);
  return success();
}

LogicalResult evaluate(mla::ReorderScalesOp op, Frame &frame) {
  if (failed(frame.checkOperands(op, op.getAxisMatches())))
    return failure();
  Tensor source = frame.getTensor(op.getSource());
  int64_t outer = source.getShape().front(), heads = source.getSizeFromEnd(2);
  Shape shape(op.getType().getShape());
  shape[shape.size() - 2] = heads;
  if (ShapedType::isDynamic(shape.front()))
    shape.front() = op.getTokens() ? frame.getInteger(op.getTokens())
                    : op.isPaged()
                        ? outer
                        : llvm::divideCeilSigned(outer, mla::kInterleavedRows);
  if (failed(frame.addExactResult(op, shape)))
    return failure();

  Tensor result = frame.getTensor(op);
  const Tensor &plain = op.interleaves() ? source : result;
  const Tensor &mixed = op.interleaves() ? result : source;
  int64_t scales = plain.getSizeFromEnd(1);
  for (int64_t inPlain : llvm::seq(plain.getSize())) {
    int64_t token = inPlain / scales / heads, head = inPlain / scales % heads;
    int64_t inMixed =
        (token / mla::kInterleavedRows * heads + head) * mixed.getRowBytes() +
        locateInterleaved(token % mla::kInterleavedRows, inPlain % scales);
    if (inMixed < mixed.getSize())
      result.setInteger(
          op.interleaves() ? inMixed : inPlain,
          source.getInteger(op.interleaves() ? inPlain : inMixed));
  }
  return success();
}

} // namespace mlac::reference
