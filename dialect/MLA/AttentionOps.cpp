#include "dialect/MLA/Reader.h"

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

template <typename OpT>
static void nameResults(OpT op, OpAsmSetValueNameFn setName) {
  setName(op.getOut(), "out");
  setName(op.getLse(), "lse");
  if (op.getMaxLogits())
    setName(op.getMaxLogits(), "max_logits");
}

void AttentionOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  nameResults(*this, setName);
}

void CombineOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  nameResults(*this, setName);
}

/// Checks the ranks of `op`'s results, whose leading axes `rows` lists.
template <typename OpT>
static LogicalResult verifyResultRanks(OpT op, const std::string &rows) {
  int64_t rank = llvm::count(rows, ',') + 1;
  return failure(
      failed(verifyRank(op, op.getOut(), "out", rank + 1, rows + ", d_v")) ||
      failed(verifyRank(op, op.getLse(), "lse", rank, rows)) ||
      (op.getMaxLogits() &&
       failed(verifyRank(op, op.getMaxLogits(), "max_logits", rank, rows))));
}

template <typename OpT>
static LogicalResult verifyValueWidth(OpT op, int64_t limit) {
  if (isValidWidth(op.getValueWidth(), limit))
    return success();
  return op.emitOpError() << "expects the width of 'out' to be a multiple of "
                          << kWidthStep << " up to " << limit << ", but found "
                          << op.getOut().getType();
}

bool AttentionOp::isSplit() { return getView().getDefiningOp<SplitKOp>(); }

SmallVector<AxisMatch> AttentionOp::getAxisMatches() {
  SmallVector<AxisMatch> matches = matchViewAxes(*this);
  if (getSink())
    matches.push_back({"heads", {getSink(), "sink", 0}, getHeadAxis()});
  getAsmResultNames([&](Value result, StringRef name) {
    matchRowAxes(matches, {result, name, isSplit()}, {getQuery(), "query", 0},
                 isBatched(), 2 + isBatched());
  });
  return matches;
}

static LogicalResult verifySplit(AttentionOp op) {
  if (op.getSink() || op.getBase2() || op.getEmptyLse())
    return op.emitOpError("attends in parts, so 'sink', 'base2' and "
                          "'empty_lse' belong on its 'mla.combine'");
  for (Type type : op.getResultTypes())
    if (auto tensor = cast<ShapedType>(type);
        !tensor.isDynamicDim(0) || !tensor.getElementType().isF32())
      return op.emitOpError("attends in parts, so expects results of f32 with "
                            "a dynamic first axis, but found ")
             << type;
  return success();
}

LogicalResult AttentionOp::verify() {
  std::string axes = listQueryAxes(isBatched()) + ", heads";
  if (failed(verifyReader(*this)) ||
      failed(verifyResultRanks(*this, isSplit() ? "parts, " + axes : axes)) ||
      (isSplit() && failed(verifySplit(*this))))
    return failure();
  RankedTensorType query = getQuery().getType(), out = getOut().getType();
  KVType rows = getView().getType();
  if (query.getShape().back() != rows.getWidth() ||
      (query.getElementType() != rows.getElementType() &&
       query.getElementTypeBitWidth() != 8))
    return emitOpError() << "expects 'query' to have the rows of " << rows
                         << ", but found " << query;
  if (!out.getElementType().isF32() &&
      out.getElementType() != rows.getElementType())
    return emitOpError() << "expects 'out' to hold " << rows.getElementType()
                         << ", as the view does, or f32, but found " << out;

  SmallVector<GatherKVOp> gathers = getGathers(getView());
  int64_t own = gathers.empty() ? 0 : gathers.front().getValueWidth();
  if (own && own != getValueWidth())
    return emitOpError() << "expects 'out' to be " << own
                         << " wide, as the view's 'values' are, but found "
                         << out;
  if (failed(verifyValueWidth(*this, own ? kMaxWidth : rows.getWidth())))
    return failure();
  if (getCausal() && gathers.size() > 1)
    return emitOpError("cannot be 'causal' over several views, whose keys have "
                       "no common positions");
  return verifyAxisMatches(*this, getAxisMatches());
}

LogicalResult AttentionOp::verifyRegions() {
  return verifyScoreRegion(getScore());
}

Computation AttentionOp::getComputation() {
  return {.valueWidth = getValueWidth(),
          .isPlainSoftmax = true,
          .isBatchInvariant = getBatchInvariant(),
          .lossy = getLossy()};
}

SmallVector<AxisMatch> CombineOp::getAxisMatches() {
  SmallVector<AxisMatch> matches;
  bool batched = getOuts().getType().getRank() == 5;
  auto matchRows = [&](const Axis &first) {
    matchRowAxes(matches, first, {getOuts(), "outs", 1}, batched, 2 + batched,
                 /*skipped=*/1);
  };
  for (auto [tensor, name] : {std::pair<Value, StringRef>(getLses(), "lses"),
                              {getMaxima(), "maxima"}})
    if (tensor) {
      matches.push_back({"parts", {tensor, name, 0}, getPartAxis()});
      matchRows({tensor, name, 1});
    }
  if (getSink())
    matches.push_back({"heads", {getSink(), "sink", 0}, getHeadAxis()});
  getAsmResultNames(
      [&](Value result, StringRef name) { matchRows({result, name, 0}); });
  return matches;
}

LogicalResult CombineOp::verify() {
  RankedTensorType outs = getOuts().getType();
  bool batched = outs.getRank() == 5;
  std::string rows = listQueryAxes(batched) + ", heads",
              parts = "parts, " + rows;
  if (bool(getMaxima()) != bool(getMaxLogits()))
    return emitOpError("expects both 'maxima' and 'max_logits', or neither");
  if (failed(
          verifyRank(*this, getOuts(), "outs", 4 + batched, parts + ", d_v")) ||
      failed(verifyRank(*this, getLses(), "lses", 3 + batched, parts)) ||
      (getMaxima() &&
       failed(verifyRank(*this, getMaxima(), "maxima", 3 + batched, parts))) ||
      failed(verifyResultRanks(*this, rows)) ||
      failed(verifyValueWidth(*this, kMaxWidth)))
    return failure();
  if (outs.getShape().back() != getValueWidth())
    return emitOpError() << "expects 'outs' to be " << getValueWidth()
                         << " wide, as 'out' is, but found " << outs;
  return verifyAxisMatches(*this, getAxisMatches());
}

} // namespace mlac::mla
