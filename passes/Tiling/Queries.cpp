#include "passes/Tiling/Queries.h"

using namespace mlir;

namespace mlac {

std::pair<Value, Value> loadStretch(Emitter &b, Value offsets, Value index,
                                    Value limit) {
  Value begin = b.min(b.max(emitLoad(b, offsets, index), 0), limit);
  Value end = b.min(b.max(emitLoad(b, offsets, b.add(index, 1)), begin), limit);
  return {begin, end};
}

Extent::Extent(Emitter &b, const Scope &scope, mla::GatherKVOp view)
    : hasTable(view.getTable()) {
  mla::Cache cache = view.getStorage();
  Value rows = scope.getSize(b, cache.getRowAxis());
  pages = b.toI32(cache.paged ? scope.getSize(b, cache.getOuterAxis()) : rows);
  pageSize = cache.paged ? b.toI32(rows) : b.i32(1);
  pageReciprocal = cache.paged
                       ? b.toI32(b.div(b.index(UINT32_MAX), b.max(rows, 1)))
                       : nullptr;
  listed = hasTable ? b.toI32(scope.getSize(
                          b, mla::Axis::fromEnd(view.getTable(), "table", 1)))
                    : b.mul(pages, pageSize);
  capacity = getCapacity(b, listed);
}

Value Extent::getCapacity(Emitter &b, Value count) const {
  if (!hasTable)
    return count;
  return b.toI32(
      b.min(b.mul(b.toIndex(count), b.toIndex(pageSize)), kMaxCount));
}

Attention::Attention(Emitter &b, const Scope &scope, mla::AttentionOp op)
    : b(b), scope(scope), op(op), views(mla::getGathers(op.getView())),
      isIndexed(views.front().getIndices()) {
  std::optional<mla::Axis> axis = op.getRequestAxis();
  requests = axis ? getSize(*axis) : b.i32(1);
  // Queries that no request has must still be written.
  if (isRagged())
    requests = b.max(requests, 1);
  queries = getSize(op.getQueryAxis());
  kvHeads = getSize(views.front().getKVHeadAxis());
  group = b.div(getSize(op.getHeadAxis()), kvHeads);
  for (mla::GatherKVOp view : views)
    extents.emplace_back(b, scope, view);
}

Attention::Attention(Kernel &kernel, const Attention &ofPlan)
    : Attention(kernel.b, kernel.scope, ofPlan.op) {
  group = kernel.receive(ofPlan.group);
  for (auto [own, known] : llvm::zip(extents, ofPlan.extents))
    for (Value Extent::*size :
         {&Extent::pageReciprocal, &Extent::listed, &Extent::capacity})
      own.*size = kernel.receive(known.*size);
}

Value Attention::countTypicalRows() const {
  if (isIndexed)
    return group;
  return b.mul(group, isRagged() ? b.ceilDiv(queries, requests) : queries);
}

Value Attention::countSequences() const {
  Value count = isIndexed ? b.mul(kvHeads, queries) : kvHeads;
  return isIndexed && isRagged() ? count : b.mul(count, requests);
}

Sequence::Sequence(const Attention &attention, Value number)
    : attention(attention), b(attention.b) {
  kvHead = b.rem(number, attention.kvHeads);
  request = b.div(number, attention.kvHeads);
  if (attention.isIndexed) {
    findRequest(request);
    findStretch();
    rows = attention.group;
    return;
  }
  findStretch();
  // The outermost sequences also take the queries beyond all stretches.
  firstQuery = b.select(b.less(b.i32(0), request), begin, 0);
  Value isLast = b.equal(b.add(request, 1), attention.requests);
  rows = b.mul(b.sub(b.select(isLast, attention.queries, end), firstQuery),
               attention.group);
}

/// `query` is counted across requests.
void Sequence::findRequest(Value query) {
  bool isBatched = attention.op.isBatched();
  firstQuery = isBatched ? b.rem(query, attention.queries) : query;
  request = isBatched ? b.div(query, attention.queries) : b.i32(0);
  if (!attention.isRagged())
    return;
  // Bisects for the last request that starts at or before the query.
  Value offsets = attention.scope[attention.op.getQueryOffsets()];
  auto halve = [&](MutableArrayRef<Value> range) {
    Value middle = b.shift(b.add(range[0], range[1]), -1);
    Value isBefore = b.less(query, emitLoad(b, offsets, middle));
    range[0] = b.select(isBefore, range[0], middle);
    range[1] = b.select(isBefore, middle, range[1]);
    return b.less(b.add(range[0], 1), range[1]);
  };
  request = b.repeat({request, attention.requests}, halve).front();
}

void Sequence::findStretch() {
  std::tie(begin, end) =
      attention.isRagged()
          ? loadStretch(b, attention.scope[attention.op.getQueryOffsets()],
                        request, attention.queries)
          : std::pair(b.i32(0), attention.queries);
}

Value Sequence::getQuery(Value row) const {
  return attention.isIndexed ? firstQuery
                             : b.add(firstQuery, b.div(row, attention.group));
}

Value Sequence::getHead(Value row) const {
  return b.add(b.mul(kvHead, attention.group),
               attention.isIndexed ? row : b.rem(row, attention.group));
}

Rows Sequence::locate(Value first, int64_t count) const {
  Rows located{.axis = attention.op.getHeadAxis().index};
  if (attention.op.isBatched())
    located.origin.push_back(b.toIndex(request));
  located.origin.append(
      {attention.isIndexed ? b.toIndex(firstQuery) : b.index(0), b.index(0)});
  located.rows = emitVector(b, count, [&](Value index) {
    Value row = b.add(first, index);
    return b.select(b.less(row, rows), getHead(row), -1);
  });
  if (!attention.isIndexed)
    located.outer = emitVector(
        b, count, [&](Value index) { return getQuery(b.add(first, index)); });
  return located;
}

Value Sequence::owns(Value query) const {
  if (!attention.isRagged())
    return b.constant(b.getI1Type(), 1);
  return b.inRange(b.sub(query, begin), b.sub(end, begin));
}

Value Sequence::getPosition(Value query, Value keys) const {
  Value offset = attention.scope[attention.op.getOffset()];
  if (!offset)
    offset = b.sub(b.mul(b.toIndex(keys), attention.op.getKeyStride()),
                   b.toIndex(b.sub(end, begin)));
  else if (isa<MemRefType>(offset.getType()))
    offset = emitLoad(b, offset, request);
  return b.add(b.toIndex(b.sub(query, begin)), b.toIndex(offset));
}

} // namespace mlac
