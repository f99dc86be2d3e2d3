#include "passes/Tiling/Queries.h"

using namespace mlir;

namespace mlac {

std::pair<Value, Value> loadOffsetRange(Emitter &b, Value offsets, Value index,
                                        Value limit) {
  Value begin = b.min(b.max(loadInteger(b, offsets, index), 0), limit);
  Value end =
      b.min(b.max(loadInteger(b, offsets, b.add(index, 1)), begin), limit);
  return {begin, end};
}

Extent::Extent(Emitter &b, const Scope &scope, mla::GatherKVOp view)
    : hasTable(view.getTable()) {
  mla::Cache cache = view.getStorage();
  Value rows = scope.getSize(b, cache.getRowAxis());
  pages = b.toI32(cache.paged ? scope.getSize(b, cache.getOuterAxis()) : rows);
  pageSize = cache.paged ? b.toI32(rows) : b.i32(1);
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

Reader::Reader(Emitter &b, const Scope &scope, mla::OnlineReduceOp op)
    : b(b), scope(scope), op(op), views(mla::getGathers(op.getView())),
      isIndexed(views.front().getIndices()) {
  std::optional<mla::Axis> axis = op.getRequestAxis();
  requests = axis ? getSize(*axis) : b.i32(1);
  // Queries that no request has must still be written.
  if (isRagged())
    requests = b.max(requests, 1);
  queries = getSize(op.getQueryAxis());
  allQueries = op.isBatched() ? b.mul(requests, queries) : queries;
  kvHeads = getSize(views.front().getKVHeadAxis());
  group = b.div(getSize(op.getHeadAxis()), kvHeads);
  if (!isIndexed && !isRagged())
    equalRows = b.mul(queries, group);
  for (mla::GatherKVOp view : views)
    extents.emplace_back(b, scope, view);
}

Reader::Reader(Kernel &kernel, const Reader &ofPlan)
    : Reader(kernel.b, kernel.scope, ofPlan.op) {
  group = kernel.receive(ofPlan.group);
  allQueries = kernel.receive(ofPlan.allQueries);
  if (equalRows)
    equalRows = kernel.receive(ofPlan.equalRows);
  for (auto [own, known] : llvm::zip(extents, ofPlan.extents))
    for (Value Extent::*size : {&Extent::listed, &Extent::capacity})
      own.*size = kernel.receive(known.*size);
  if (ofPlan.listing) {
    listing = ofPlan.listing->passTo(kernel);
    listed = listing->loadCount(b);
  }
  if (!isRagged())
    return;
  Value offsets = scope[op.getQueryOffsets()];
  auto decreases = [&](Value request) -> SmallVector<Value> {
    return {b.zeroExtend(b.less(loadInteger(b, offsets, b.add(request, 1)),
                                loadInteger(b, offsets, request)),
                         b.getI32Type())};
  };
  auto first = [&](Value) -> SmallVector<Value> { return {b.i32(0)}; };
  unpaddedRequests = tile::SeekOp::create(b, requests, decreases, first)
                         .getSearchResult(0)
                         .index;
}

Value Reader::countTypicalRows() const {
  return isIndexed ? group : b.mul(group, countTypicalQueries());
}

Value Reader::countTypicalQueries() const {
  if (isIndexed)
    return b.i32(1);
  return isRagged() ? b.ceilDiv(queries, requests) : queries;
}

Value Reader::countSequences() const {
  if (listing)
    return listed;
  Value count = isIndexed ? b.mul(kvHeads, queries) : kvHeads;
  return isIndexed && isRagged() ? count : b.mul(count, requests);
}

Value Reader::loadQueryOffset(Value request) const {
  Value offset = loadInteger(b, scope[op.getQueryOffsets()],
                             b.min(request, unpaddedRequests));
  return b.min(b.max(offset, 0), queries);
}

std::pair<Value, Value> Reader::getQueryRange(Value request) const {
  if (!isRagged())
    return {b.i32(0), queries};
  return {loadQueryOffset(request), loadQueryOffset(b.add(request, 1))};
}

Value Reader::findLastRequest(function_ref<Value(Value)> isReached) const {
  auto halve = [&](Emitter::State range) {
    Value middle = b.shift(b.add(range[0], range[1]), -1);
    Value isLater = isReached(middle);
    range[0] = b.select(isLater, middle, range[0]);
    range[1] = b.select(isLater, range[1], middle);
    return b.less(b.add(range[0], 1), range[1]);
  };
  return b.repeat({b.i32(0), requests}, halve).front();
}

Sequence::Sequence(const Reader &reader, Value number) : Sequence(reader) {
  if (reader.listing) {
    record = number;
    auto load = [&](int64_t field) {
      return reader.listing->loadField(b, number, field);
    };
    request = reader.op.getRequestAxis() ? load(Record::Request) : b.i32(0);
    kvHead =
        matchPattern(reader.kvHeads, m_One()) ? b.i32(0) : load(Record::KvHead);
    firstQuery = load(Record::FirstQuery);
    rows = reader.isGrouped() ? b.mul(load(Record::Queries), reader.group)
                              : reader.group;
    std::tie(begin, end) = reader.getQueryRange(request);
    return;
  }
  if (reader.isIndexed) {
    // One KV head at a time, whose keys the cache may then hold.
    Value queries = b.max(reader.allQueries, 1);
    kvHead = b.rem(b.div(number, queries), reader.kvHeads);
    findRequest(b.sub(number, b.mul(kvHead, queries)));
    rows = reader.group;
    return;
  }
  kvHead = b.rem(number, reader.kvHeads);
  request = b.div(number, reader.kvHeads);
  std::tie(begin, end) = reader.getQueryRange(request);
  if (reader.equalRows) {
    firstQuery = begin;
    rows = reader.equalRows;
    return;
  }
  // The first and last request also take the queries that are in no request's
  // range.
  firstQuery = b.select(b.less(b.i32(0), request), begin, 0);
  Value isLast = b.equal(b.add(request, 1), reader.requests);
  rows = b.mul(b.sub(b.select(isLast, reader.queries, end), firstQuery),
               reader.group);
}

Sequence::Sequence(const Reader &reader, Value request, Value kvHead,
                   Value query)
    : reader(reader), request(request), kvHead(kvHead), firstQuery(query),
      rows(reader.group), b(reader.b) {
  std::tie(begin, end) = reader.getQueryRange(request);
}

Sequence Sequence::ofQuery(const Reader &reader, Value query) {
  Sequence sequence(reader);
  sequence.kvHead = reader.b.i32(0);
  sequence.findRequest(query);
  return sequence;
}

/// `query` is counted across requests.
void Sequence::findRequest(Value query) {
  bool isBatched = reader.op.isBatched();
  firstQuery = isBatched ? b.rem(query, reader.queries) : query;
  request = isBatched ? b.div(query, reader.queries) : b.i32(0);
  if (reader.isRagged())
    request = reader.findLastRequest([&](Value candidate) {
      return b.atLeast(query, reader.loadQueryOffset(candidate));
    });
  std::tie(begin, end) = reader.getQueryRange(request);
}

Value Sequence::getQuery(Value row) const {
  return reader.hasOneQuery() ? firstQuery
                              : b.add(firstQuery, b.div(row, reader.group));
}

Value Sequence::getHead(Value row) const {
  return b.add(b.mul(kvHead, reader.group),
               reader.hasOneQuery() ? row : b.rem(row, reader.group));
}

RowTile Sequence::getRows(Value first, int64_t count, Value keys) const {
  auto getOwnQuery = [=, this](Value row) {
    return getQuery(b.add(first, row));
  };
  RowTile tile{
      .size = count,
      .exists = [=,
                 this](Value row) { return b.less(b.add(first, row), rows); },
      .request = request,
      .getPosition =
          [=, this](Value row) { return getPosition(getOwnQuery(row), keys); }};
  if (reader.op.isBatched())
    tile.fixed.push_back(request);
  if (reader.hasOneQuery())
    tile.fixed.push_back(firstQuery);
  else
    tile.varying.emplace_back(getOwnQuery);
  tile.varying.emplace_back(
      [=, this](Value row) { return getHead(b.add(first, row)); });
  return tile;
}

Value Sequence::owns(Value query) const {
  if (!reader.isRagged())
    return b.constant(b.getI1Type(), 1);
  return b.inRange(b.sub(query, begin), b.sub(end, begin));
}

Value Sequence::getPosition(Value query, Value keys) const {
  Value offset = reader.scope[reader.op.getOffset()];
  if (!offset)
    offset = b.sub(b.mul(b.toIndex(keys), reader.op.getKeyStride()),
                   reader.isRagged()
                       ? b.toIndex(b.sub(end, begin))
                       : reader.scope.getSize(b, reader.op.getQueryAxis()));
  else if (isa<MemRefType>(offset.getType()))
    offset = loadInteger(b, offset, request);
  return b.add(b.toIndex(b.sub(query, begin)), b.toIndex(offset));
}

Value Sequence::countKeysUpTo(Value query, Value keys, int64_t distance) const {
  Value positions = b.max(b.add(getPosition(query, keys), 1 - distance), 0);
  return b.toI32(b.min(b.div(positions, reader.op.getKeyStride()), INT32_MAX));
}

Value Sequence::getStartKey(Value query, Value keys) const {
  std::optional<uint32_t> window = reader.op.getWindow();
  return window ? countKeysUpTo(query, keys, *window) : nullptr;
}

Value Sequence::getEndKey(Value query, Value keys) const {
  Value endKey =
      reader.op.getCausal() ? countKeysUpTo(query, keys, 0) : b.i32(INT32_MAX);
  return b.select(owns(query), endKey, 0);
}

} // namespace mlac
