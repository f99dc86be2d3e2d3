#include "lib/Reference/Adoption.h"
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

namespace {

/// Encodes the rows of a `mla.store_kv` or `mla.quantize` into its cache.
class Encoder {
public:
  template <typename OpT>
  Encoder(OpT op, Storage storage, Frame &frame)
      : frame(frame), cache(op.getStorage()), storage(std::move(storage)),
        rows(frame.getTensor(op.getRows())),
        tensorScale(float(frame.getFactor(op.getTensorScale()))),
        accuracy(frame.accuracies.lookup(op.getRows()) |
                 frame.accuracies.lookup(op.getTensorScale())) {
    proposal.bytes = frame.findProposal(cache.rows);
    if (cache.scales)
      proposal.scales = frame.findProposal(cache.scales);
  }

  void encode(int64_t from, int64_t to) {
    int64_t width = storage.getWidth();
    std::vector<float> values = readFloats(rows, from * width, width);
    for (float &value : values)
      value = unscale(value, tensorScale);
    storage.encode(to, values);
    if (!accuracy.isExact() && (proposal.bytes || proposal.scales))
      adoptEncoding(storage, proposal, to, values, accuracy);
  }

  /// Records how accurate the cache now is.
  void finish() {
    for (Value buffer : {cache.rows, cache.scales}) {
      if (!buffer)
        continue;
      frame.accuracies[buffer] = frame.accuracies.lookup(buffer) | accuracy;
      frame.noteQuantized(buffer, frame.findProposal(buffer).has_value());
    }
  }

private:
  Frame &frame;
  mla::Cache cache;
  Storage storage;
  Tensor rows;
  float tensorScale;
  Accuracy accuracy;
  ProposedRows proposal;
};

} // namespace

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
  Encoder encoder(op, *storage, frame);
  for (int64_t row : llvm::seq(slots.getSize() * kvHeads))
    if (std::optional<int64_t> place =
            findRow(*storage, slots.getInteger(row / kvHeads), row % kvHeads))
      encoder.encode(row, *place);
  encoder.finish();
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

static void computeTensorScale(mla::QuantizeOp op, Frame &frame) {
  const Tensor &rows = frame.getTensor(op.getRows());
  Value result = op.getTensorScale();
  auto max = static_cast<float>(
      op.getStorage().getFormat().getSegments().front().getLimit());
  double scale = getLargestMagnitude(readFloats(rows, 0, rows.getSize())) / max;
  std::optional<Tensor> proposal = frame.findProposal(result);
  double slack =
      frame.accuracies.lookup(op.getRows()).getElementLimit() * scale;
  if (proposal && slack > 0 && std::abs(proposal->getFloat(0) - scale) <= slack)
    scale = proposal->getFloat(0);
  frame.tensors.at(result).setFloat(0, scale);
  if (proposal)
    frame.noteQuantized(result, /*wasProposed=*/true);
}

LogicalResult evaluate(mla::QuantizeOp op, Frame &frame) {
  Tensor rows = frame.getTensor(op.getRows());
  for (Value result : op.getResults()) {
    Shape shape(result == op.getTensorScale() ? ArrayRef<int64_t>()
                                              : rows.getShape().drop_back());
    shape.push_back(cast<ShapedType>(result.getType()).getShape().back());
    if (failed(frame.addTensor(result, shape)))
      return failure();
  }
  if (op.getTensorScale())
    computeTensorScale(op, frame);

  // Encoding is cheap, so it leaves out only the rows that its input lacks.
  ArrayRef<int64_t> shape = rows.getShape().drop_back();
  int64_t rowRank = frame.sampling.getRowRank(op);
  std::vector<int64_t> tokens;
  if (frame.isSampled(op.getRows()))
    tokens = frame.computedRows.at(op.getRows());
  else
    llvm::append_range(tokens, llvm::seq(ShapedType::getNumElements(
                                   shape.take_front(rowRank))));

  Encoder encoder(op,
                  {op.getStorage().getFormat(), frame.getTensor(op.getCodes()),
                   frame.findTensor(op.getScales())},
                  frame);
  int64_t heads = ShapedType::getNumElements(shape.drop_front(rowRank));
  for (int64_t token : tokens)
    for (int64_t row : llvm::seq(token * heads, (token + 1) * heads))
      encoder.encode(row, row);
  encoder.finish();
  for (Value result : op.getResults())
    if (result != op.getTensorScale())
      frame.computedRows[result] = tokens;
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
  if (failed(frame.addTensor(op, shape)))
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
