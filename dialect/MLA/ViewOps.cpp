#include "dialect/MLA/MLA.h"

using namespace mlir;

namespace mlac::mla {

SmallVector<AxisMatch> GatherKVOp::getAxisMatches() {
  Axis requests = getRequestAxis();
  SmallVector<AxisMatch> matches{
      {"KV heads", getKVHeadAxis(), Axis::fromEnd(getCache(), "cache", 2)}};
  if (hasCachePerRequest())
    matches.push_back({"requests", {getCache(), "cache", 0}, requests});
  if (Value lengths = getLengths()) {
    matches.push_back(
        {"queries", Axis::fromEnd(lengths, "lengths", 1), getQueryAxis()});
    if (hasRequestAxis())
      matches.push_back({"requests", {lengths, "lengths", 0}, requests});
  }
  return matches;
}

LogicalResult GatherKVOp::verify() {
  bool batched = hasRequestAxis();
  StringRef requests = batched ? "requests, " : "";
  if (failed(verifyRank(*this, getIndices(), "indices", 3 + batched,
                        "requests?, queries, kv_heads, slots")) ||
      failed(verifyRank(
          *this, getCache(), "cache", 3 + (batched && hasCachePerRequest()),
          Twine(batched ? "requests?, " : "") + "keys, kv_heads, width")))
    return failure();
  if (getLengths() && failed(verifyRank(*this, getLengths(), "lengths",
                                        1 + batched, requests + "queries")))
    return failure();

  RankedTensorType cache = getCache().getType();
  KVType view = getView().getType();
  if (cache.getShape().back() != view.getWidth() ||
      cache.getElementType() != view.getElementType())
    return emitOpError() << "expects 'cache' to have the rows of " << view
                         << ", but found " << cache;
  if (getKVHeadAxis().getSize() == 0 ||
      cache.getDimSize(cache.getRank() - 2) == 0)
    return emitOpError("expects at least one KV head");
  return verifyAxisMatches(*this, getAxisMatches());
}

} // namespace mlac::mla
