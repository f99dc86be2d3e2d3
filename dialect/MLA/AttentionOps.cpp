#include "dialect/MLA/MLA.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace mlac::mla {

bool isScalarOp(Operation *op) {
  if (isa<tensor::ExtractOp, tensor::DimOp>(op))
    return true;
  if (isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(op))
    return false;
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  return isa_and_present<arith::ArithDialect, math::MathDialect>(
             op->getDialect()) &&
         llvm::all_of(op->getOperandTypes(), isScalar) &&
         llvm::all_of(op->getResultTypes(), isScalar);
}

void AttentionOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getOut(), "out");
  setName(getLse(), "lse");
  if (getMaxLogits())
    setName(getMaxLogits(), "max_logits");
}

SmallVector<AxisMatch> AttentionOp::getAxisMatches() {
  bool batched = getQuery().getType().getRank() == 4;
  Axis requests{getQuery(), "query", 0};
  Axis queries = Axis::fromEnd(getQuery(), "query", 3);

  SmallVector<AxisMatch> matches;
  if (auto view = getView().getDefiningOp<GatherKVOp>()) {
    matches.push_back({"queries", view.getQueryAxis(), queries});
    if (batched)
      matches.push_back({"requests", view.getRequestAxis(), requests});
  }
  if (getSink())
    matches.push_back({"heads", {getSink(), "sink", 0}, getHeadAxis()});
  if (getOffset() && isa<TensorType>(getOffset().getType()))
    matches.push_back({"requests", {getOffset(), "offset", 0}, requests});

  getAsmResultNames([&](Value result, StringRef name) {
    if (batched)
      matches.push_back({"requests", {result, name, 0}, requests});
    matches.push_back({"queries", {result, name, batched}, queries});
    matches.push_back({"heads", {result, name, batched + 1}, getHeadAxis()});
  });
  return matches;
}

static LogicalResult verifyRanks(AttentionOp op) {
  auto view = op.getView().getDefiningOp<GatherKVOp>();
  bool batched =
      view ? view.hasRequestAxis() : op.getQuery().getType().getRank() == 4;
  std::string rows = batched ? "requests, queries, heads" : "queries, heads";
  if (failed(verifyRank(op, op.getQuery(), "query", 3 + batched,
                        rows + ", width")) ||
      failed(verifyRank(op, op.getOut(), "out", 3 + batched, rows + ", d_v")) ||
      failed(verifyRank(op, op.getLse(), "lse", 2 + batched, rows)))
    return failure();
  if (op.getMaxLogits() && failed(verifyRank(op, op.getMaxLogits(),
                                             "max_logits", 2 + batched, rows)))
    return failure();
  if (op.getOffset() && isa<TensorType>(op.getOffset().getType()) && !batched)
    return op.emitOpError("expects a scalar 'offset', since 'query' has no "
                          "request axis, but found ")
           << op.getOffset().getType();
  return success();
}

LogicalResult AttentionOp::verify() {
  if (failed(verifyRanks(*this)))
    return failure();

  RankedTensorType query = getQuery().getType(), out = getOut().getType();
  KVType rows = getView().getType();
  if (query.getShape().back() != rows.getWidth() ||
      query.getElementType() != rows.getElementType())
    return emitOpError() << "expects 'query' to have the rows of " << rows
                         << ", but found " << query;
  if (out.getElementType() != query.getElementType())
    return emitOpError() << "expects 'out' to hold " << query.getElementType()
                         << ", as 'query' does, but found " << out;
  int64_t valueWidth = getValueWidth();
  if (valueWidth <= 0 || valueWidth % kWidthGranule != 0 ||
      valueWidth > rows.getWidth())
    return emitOpError() << "expects the width of 'out' to be a multiple of "
                         << kWidthGranule << " up to " << rows.getWidth()
                         << ", but found " << out;

  if (auto view = getView().getDefiningOp<GatherKVOp>()) {
    int64_t heads = getHeadAxis().getSize();
    int64_t kvHeads = view.getKVHeadAxis().getSize();
    if (heads > 0 && kvHeads > 0 && heads % kvHeads != 0)
      return emitOpError() << "expects the " << heads
                           << " heads of 'query' to be a multiple of the "
                           << kvHeads << " KV heads";
  }
  return verifyAxisMatches(*this, getAxisMatches());
}

LogicalResult AttentionOp::verifyRegions() {
  if (getScore().empty())
    return success();
  Block &body = getScore().front();
  Type index = IndexType::get(getContext());
  Type expected[] = {Float32Type::get(getContext()), index, index, index,
                     index};
  if (!llvm::equal(body.getArgumentTypes(), expected))
    return emitOpError("expects the score region to take (f32, index, index, "
                       "index, index), but found (")
           << body.getArgumentTypes() << ")";
  if (!isa<YieldOp>(body.back()))
    return emitOpError("expects the score region to end in 'mla.yield'");
  for (Operation &op : body.without_terminator())
    if (!isScalarOp(&op))
      return op.emitOpError("is not allowed in a score region, which holds "
                            "scalar 'arith' and 'math' ops, 'tensor.extract' "
                            "and 'tensor.dim'");
  return success();
}

} // namespace mlac::mla
