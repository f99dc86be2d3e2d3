#include "dialect/MLA/Reader.h"

using namespace mlir;

#include "dialect/MLA/Reader.cpp.inc"

namespace mlac::mla {

void matchRowAxes(SmallVectorImpl<AxisMatch> &matches, Axis first, Axis rows,
                  bool batched, int64_t count, int64_t skipped) {
  constexpr StringRef kCounted[] = {"requests", "queries", "heads"};
  for (StringRef what :
       ArrayRef(kCounted).slice(!batched + rows.index - skipped, count)) {
    matches.push_back({what, first, rows});
    ++first.index;
    ++rows.index;
  }
}

void matchQueryAxes(SmallVectorImpl<AxisMatch> &matches, ReaderOp op,
                    Value tensor, StringRef name, bool hasHeads) {
  if (tensor)
    matchRowAxes(matches, {tensor, name, 0}, {op.getQuery(), "query", 0},
                 op.isBatched(), 1 + op.isBatched() + hasHeads);
}

SmallVector<AxisMatch> matchViewAxes(ReaderOp op) {
  SmallVector<AxisMatch> matches;
  SmallVector<GatherKVOp> gathers = getGathers(op.getView());
  for (GatherKVOp view : gathers) {
    if (view.getIndices())
      matches.push_back({"queries", view.getQueryAxis(), op.getQueryAxis()});
    if (SmallVector<Axis> requests = view.getRequestAxes(); !requests.empty())
      matches.push_back({"requests", requests.front(), *op.getRequestAxis()});
    if (view != gathers.front())
      matches.push_back(
          {"KV heads", view.getKVHeadAxis(), gathers.front().getKVHeadAxis()});
  }
  if (op.getOffset() && isa<TensorType>(op.getOffset().getType()))
    matches.push_back(
        {"requests", {op.getOffset(), "offset", 0}, *op.getRequestAxis()});
  return matches;
}

static LogicalResult verifyOneRequest(ReaderOp op) {
  if (op.getOffset() && isa<TensorType>(op.getOffset().getType()))
    return op.emitOpError("expects a scalar 'offset', since 'query' has no "
                          "request axis, but found ")
           << op.getOffset().getType();
  for (GatherKVOp view : getGathers(op.getView()))
    for (const Axis &axis : view.getRequestAxes())
      return op.emitOpError() << "expects a request axis on 'query', or "
                                 "'query_offsets', since the view's '"
                              << axis.name << "' is by request";
  return success();
}

static LogicalResult verifyHeads(ReaderOp op, GatherKVOp view) {
  int64_t heads = op.getHeadAxis().getSize();
  int64_t kvHeads = view.getKVHeadAxis().getSize();
  if (ShapedType::isDynamic(kvHeads) && view.getIndices())
    kvHeads = Axis::fromEnd(view.getIndices(), "indices", 2).getSize();
  if (heads > 0 && kvHeads > 0 && heads % kvHeads != 0)
    return op.emitOpError() << "expects the " << heads
                            << " heads of 'query' to be a multiple of the "
                            << kvHeads << " KV heads";
  return success();
}

LogicalResult verifyReader(ReaderOp op) {
  auto verifyQuery = [&](bool batched) {
    return verifyRank(op, op.getQuery(), "query", 3 + batched,
                      listQueryAxes(batched) + ", heads, width");
  };
  if (op.getWindow() && !op.getCausal())
    return op.emitOpError("expects 'causal' with a 'window'");
  SmallVector<GatherKVOp> gathers = getGathers(op.getView());
  for (GatherKVOp view : gathers)
    if (view.getIndices() && failed(verifyQuery(view.hasRequestAxis())))
      return failure();
  if (failed(verifyQuery(op.isBatched() && !op.getQueryOffsets())) ||
      (!op.getRequestAxis() && failed(verifyOneRequest(op))))
    return failure();
  return success(llvm::all_of(gathers, [&](GatherKVOp view) {
    return succeeded(verifyHeads(op, view));
  }));
}

LogicalResult verifyScoreRegion(Region &region) {
  if (region.empty())
    return success();
  Operation *op = region.getParentOp();
  Block &body = region.front();
  Type f32 = Float32Type::get(op->getContext());
  Type index = IndexType::get(op->getContext());
  if (!llvm::equal(body.getArgumentTypes(),
                   ArrayRef({f32, index, index, index, index})))
    return op->emitOpError("expects the score region to take (f32, index, "
                           "index, index, index), but found (")
           << body.getArgumentTypes() << ")";
  if (!isa<YieldOp>(body.back()) ||
      !llvm::equal(body.back().getOperandTypes(), ArrayRef(f32)))
    return op->emitOpError(
        "expects the score region to end in 'mla.yield' of one f32");
  for (Operation &inner : body.without_terminator())
    if (!isScalarOp(&inner))
      return inner.emitOpError("is not allowed in a score region, which holds "
                               "scalar 'arith' and 'math' ops, "
                               "'tensor.extract' and 'tensor.dim'");
  return success();
}

} // namespace mlac::mla
