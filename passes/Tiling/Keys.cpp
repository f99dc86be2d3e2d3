#include "passes/Tiling/Keys.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "passes/Prepare/Factors.h"
#include "passes/Prepare/Presets.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

Value loadScale(Emitter &b, Value scale) {
  if (scale && isa<MemRefType>(scale.getType()))
    return emitLoad(b, scale, b.index(0));
  return scale;
}

bool haveEqualLengths(const Reader &reader) {
  return !reader.listing &&
         llvm::none_of(reader.views, [](mla::GatherKVOp view) {
           return view.getLengths() ||
                  (view.getOffsets() && !view.getIndices());
         });
}

/// Keeps the sum over all parts countable.
static Value limitLength(const Reader &reader, Value length) {
  int64_t parts = reader.views.size();
  return parts == 1 ? length : reader.b.min(length, kMaxCount / parts);
}

/// Where a part of the view starts, after `entry`. Padding the part before it
/// must move no cut within it.
static Value startPart(const Reader &reader, Value entry, int64_t tokens) {
  if (reader.hasFixedParts())
    tokens = std::max(tokens, kFixedPartLength);
  return reader.b.mul(reader.b.ceilDiv(entry, tokens), tokens);
}

Value getMaxLength(const Reader &reader, int64_t tokens) {
  Emitter &b = reader.b;
  Value end = b.i32(0);
  for (auto [view, extent] : llvm::zip(reader.views, reader.extents)) {
    mla::GatherKVOp op = view;
    Value length = extent.capacity;
    if (op.getIndices())
      length = b.mul(reader.isGrouped() ? b.i32(Listing::kMaxIndices)
                                        : reader.getSize(op.getSlotAxis()),
                     op.getBlockSize());
    end = b.add(limitLength(reader, length), startPart(reader, end, tokens));
  }
  return end;
}

Keys::Keys(const Sequence &sequence, int64_t tokens)
    : sequence(sequence), reader(sequence.reader), b(reader.b), tokens(tokens),
      length(b.i32(0)) {
  for (auto [view, extent] : llvm::zip(reader.views, reader.extents)) {
    parts.push_back(describe(view, extent, startPart(reader, length, tokens)));
    length = parts.back().end;
  }
  if (!areAlike(reader.views)) {
    for (const Part &part : parts)
      groups.emplace_back(part);
    return;
  }
  groups.emplace_back(parts);
  for (const Part &part : parts)
    formats.insert(part.op.getFormatAttr());
  if (formats.size() > 1)
    for (Part &part : parts)
      part.format =
          b.i32(llvm::find(formats, part.op.getFormatAttr()) - formats.begin());
}

static Value getLastStride(Emitter &b, Value tensor) {
  return memref::ExtractStridedMetadataOp::create(b, tensor)
      .getStrides()
      .back();
}

/// `size` elements along the last axis of `tensor`, from `origin` on. Unless
/// `isStrided`, they must be contiguous, which makes each load much cheaper.
static Value viewRun(Emitter &b, Value tensor, ValueRange origin, Value size,
                     bool isStrided = false) {
  ValueRange strides =
      memref::ExtractStridedMetadataOp::create(b, tensor).getStrides();
  Value offset = b.index(0);
  for (auto [index, stride] : llvm::zip(origin, strides))
    offset = b.add(offset, b.mul(b.toIndex(index), stride));
  constexpr int64_t kAny = ShapedType::kDynamic;
  auto type = MemRefType::get(
      kAny, getElementTypeOrSelf(tensor),
      StridedLayoutAttr::get(b.getContext(), kAny, isStrided ? kAny : 1));
  OpFoldResult step = b.getIndexAttr(1), count = b.toIndex(size);
  if (isStrided)
    step = strides.back();
  return memref::ReinterpretCastOp::create(b, type, tensor, offset, count,
                                           step);
}

static bool holdsI32(Value tensor) {
  return getElementTypeOrSelf(tensor).isInteger(32);
}

/// The leading indices of a query's row of `view`'s indices.
static SmallVector<Value> locateIndices(const Sequence &query,
                                        mla::GatherKVOp view) {
  SmallVector<Value> at{query.firstQuery, query.kvHead};
  if (view.hasRequestAxis())
    at.insert(at.begin(), query.request);
  return at;
}

Value Keys::findList(Part &part) {
  const Listing &listing = *reader.listing;
  Value start =
      listing.loadField(b, sequence.record, Record::getStart(parts.size()));
  Value length =
      listing.loadField(b, sequence.record, Record::getLength(parts.size()));
  // A merge has no lists, and needs none.
  if (!listing.indices)
    return length;
  Value list = viewRun(b, listing.indices, start, length);
  if (listing.isGrouped) {
    part.indices = list;
    part.members = viewRun(b, listing.members, start, length);
  } else if (!holdsI32(part.indices)) {
    part.indices = list;
  } else {
    part.indices = b.select(
        b.equal(start, Record::kInPlace),
        viewRun(b, part.indices, locateIndices(sequence, part.op), length),
        list);
  }
  return length;
}

Keys::Part Keys::describe(mla::GatherKVOp op, const Extent &extent,
                          Value start) {
  const Scope &scope = reader.scope;
  Part part{.start = start,
            .cache = scope[op.getCache()],
            .scales = scope[op.getScales()],
            .values = scope[op.getValues()],
            .valueScales = scope[op.getValueScales()],
            .indices = scope[op.getIndices()],
            .table = scope[op.getTable()],
            .pages = extent.pages,
            .pageSize = extent.pageSize,
            .op = op};
  part.keys = extent.capacity;
  if (op.getOffsets()) {
    auto [begin, end] = loadOffsetRange(b, scope[op.getOffsets()],
                                        sequence.request, extent.listed);
    part.offset = begin;
    part.keys = extent.getCapacity(b, b.sub(end, begin));
  }

  Value entries = part.indices ? reader.getSize(op.getSlotAxis()) : part.keys;
  if (reader.listing) {
    entries = findList(part);
  } else if (op.getLengths()) {
    SmallVector<Value> at;
    if (op.hasRequestAxis() || !part.indices)
      at.push_back(sequence.request);
    if (op.hasLengthPerQuery())
      at.push_back(sequence.firstQuery);
    Value lengths = scope[op.getLengths()];
    Value own = loadInteger(b, lengths, at);
    if (op.getCumulative())
      own = b.sub(loadInteger(b, lengths, b.add(sequence.request, 1)), own);
    entries = b.min(entries, b.max(own, 0));
  }
  entries = b.mul(entries, op.getBlockSize());
  if (!op.getIndices())
    part.keys = entries;
  part.end = b.add(limitLength(reader, entries), start);
  return part;
}

void Keys::endAtEntry(Value entry) {
  length = b.min(length, entry);
  for (Part &part : parts)
    part.end = b.max(b.min(part.end, entry), part.start);
}

void Keys::endAtKey(Value key) {
  for (Part &part : parts)
    part.keys = b.min(part.keys, key);
}

/// Makes two tensors' types the same, forgetting the sizes and strides in which
/// they may differ.
static void unifyTypes(Emitter &b, Value &first, Value &second) {
  auto type = cast<MemRefType>(first.getType());
  SmallVector<int64_t> shape(type.getRank(), ShapedType::kDynamic);
  SmallVector<int64_t> strides = shape;
  auto other = cast<MemRefType>(second.getType());
  if (type.getShape().back() == other.getShape().back())
    shape.back() = type.getShape().back();
  if (type.isLastDimUnitStride() && other.isLastDimUnitStride())
    strides.back() = 1;
  type = MemRefType::get(shape, type.getElementType(),
                         StridedLayoutAttr::get(b.getContext(), 0, strides));
  for (Value *tensor : {&first, &second})
    *tensor = memref::CastOp::create(b, type, *tensor);
}

Keys::Part Keys::pick(Parts alike, Value first) {
  Part picked = alike.front();
  for (const Part &later : alike.drop_front()) {
    Value isLater = b.atLeast(first, later.start);
    for (Value Part::*field :
         {&Part::start, &Part::end, &Part::keys, &Part::cache, &Part::scales,
          &Part::values, &Part::valueScales, &Part::indices, &Part::table,
          &Part::offset, &Part::pages, &Part::pageSize, &Part::members,
          &Part::format}) {
      Value own = later.*field, other = picked.*field;
      if (own && own.getType() != other.getType())
        unifyTypes(b, own, other);
      if (own)
        picked.*field = b.select(isLater, own, other);
    }
  }
  return picked;
}

Value Keys::getSlot(const Part &part, Value position) {
  return part.offset && !part.table ? b.add(position, part.offset) : position;
}

Value Keys::loadPage(const Part &part, Value position) {
  Value listed = b.div(position, part.pageSize);
  return part.offset ? emitLoad(b, part.table, b.add(listed, part.offset))
                     : emitLoad(b, part.table, {sequence.request, listed});
}

Value Keys::findPosition(Value entry) {
  const Part &part = parts.front();
  if (!part.indices)
    return entry;
  int64_t block = part.op.getBlockSize();
  SmallVector<Value> at = locateIndices(sequence, part.op);
  at.push_back(b.div(entry, block));
  return b.add(b.mul(loadInteger(b, part.indices, at), block),
               b.rem(entry, block));
}

Value Keys::findSlot(Value position) {
  const Part &part = parts.front();
  if (!part.table)
    return getSlot(part, position);
  return b.add(b.mul(lookUpPage(part, position), part.pageSize),
               b.rem(position, part.pageSize));
}

QueryIndices::QueryIndices(const Sequence &query, size_t number)
    : b(query.reader.b) {
  Keys keys(query, /*tokens=*/1);
  const Keys::Part &part = keys.parts[number];
  if (Value start = query.getStartKey(query.firstQuery, keys.getKeyCount()))
    lowest = b.div(start, part.op.getBlockSize());
  keys.endAtKey(query.getEndKey(query.firstQuery, keys.getKeyCount()));
  length = b.ceilDiv(b.sub(part.end, part.start), part.op.getBlockSize());
  limit = b.ceilDiv(part.keys, part.op.getBlockSize());
  row = viewRun(b, part.indices, locateIndices(query, part.op), length,
                /*isStrided=*/true);
  areLikeList = holdsI32(part.indices)
                    ? b.equal(getLastStride(b, part.indices), 1)
                    : b.constant(b.getI1Type(), 0);
}

Value QueryIndices::load(Value slot) const {
  Value isInside = b.less(slot, length);
  Value index = memref::LoadOp::create(
      b, row,
      arith::IndexCastUIOp::create(b, b.getIndexType(),
                                   b.select(isInside, slot, 0))
          .getResult());
  index = saturateToI32(b, index);
  Value isSeen = b.bitAnd(isInside, b.inRange(index, limit));
  if (lowest)
    isSeen = b.bitAnd(isSeen, b.atLeast(index, lowest));
  return b.select(isSeen, index, -1);
}

/// The first load that each entry needs, if any: its index, or else its page.
/// An i64 is narrowed only later, since that waits for the load.
Value Keys::emitIndex(const Part &part, Value first) {
  return emitVector(b, tokens, [&](Value index) {
    Value entry = b.add(b.sub(first, part.start), index);
    if (!part.indices)
      return part.table ? loadPage(part, entry) : entry;
    SmallVector<Value> at;
    if (!reader.listing)
      at = locateIndices(sequence, part.op);
    at.push_back(b.div(entry, part.op.getBlockSize()));
    return emitLoad(b, part.indices, at);
  });
}

/// `all` may be null.
static void takeLarger(Emitter &b, Value &all, Value own) {
  all = !all ? own
             : emitMap(b, getShape(own).row(), {.tiles = {all, own}},
                       [&](MapScalars in) { return b.max(in[0], in[1]); });
}

Value Keys::emitMembers(const Part &part, Value first) {
  return emitVector(b, tokens, [&](Value index) {
    Value slot =
        b.div(b.add(b.sub(first, part.start), index), part.op.getBlockSize());
    return b.zeroExtend(emitLoad(b, part.members, slot), b.getI32Type());
  });
}

Value Keys::loadMembers(Value first) {
  Value all;
  for (const Part &part : parts)
    takeLarger(b, all, emitMembers(part, first));
  return all;
}

Value Keys::hideByPosition(Value members, Value position) {
  Value needed =
      b.sub(b.mul(b.add(b.toIndex(position), 1), reader.op.getKeyStride()), 1);
  Value tooEarly =
      b.sub(needed, sequence.getPosition(sequence.firstQuery, getKeyCount()));
  auto getQueriesFrom = [&](Value first) -> Value {
    return arith::ShLIOp::create(
        b, b.i32(-1), b.toI32(b.min(b.max(first, 0), kMaxGroupedQueries)));
  };
  members = b.bitAnd(members, getQueriesFrom(tooEarly));
  if (std::optional<uint32_t> window = reader.op.getWindow())
    members = b.bitAnd(members,
                       b.bitXor(getQueriesFrom(b.add(tooEarly, *window)), -1));
  return members;
}

/// Each entry's position, or -1. Then, unless that is also its row, its row or
/// -1; then, in a paged cache, its page.
SmallVector<Value> Keys::emitLocate(const Part &part, Value first, Value loaded,
                                    Value &members) {
  auto map = [&](ArrayRef<Value> inputs, function_ref<Value(MapScalars)> body) {
    return emitMap(b, tokens, {.tiles = llvm::to_vector<2>(inputs)}, body);
  };
  if (!holdsI32(loaded))
    loaded =
        map(loaded, [&](MapScalars in) { return saturateToI32(b, in[0]); });
  if (int64_t block = part.op.getBlockSize(); block > 1)
    loaded = map(loaded, [&](MapScalars in) {
      Value entry = b.add(b.sub(first, part.start), in.coordinates[0]);
      return b.select(b.inRange(in[0], kMaxCount / block + 1),
                      b.add(b.mul(in[0], block), b.rem(entry, block)), -1);
    });
  // The union has left out the indices that a query sees nothing of.
  if (members && part.op.getBlockSize() > 1 && reader.op.getCausal()) {
    members = map({members, loaded},
                  [&](MapScalars in) { return hideByPosition(in[0], in[1]); });
    loaded = map({members, loaded}, [&](MapScalars in) {
      return b.select(b.equal(in[0], 0), b.i32(-1), in[1]);
    });
  }
  Value pages = loaded;
  if (part.indices && part.table)
    pages = map(loaded, [&](MapScalars in) { return lookUpPage(part, in[0]); });
  Value positions = map({loaded, pages}, [&](MapScalars in) {
    Value entry = b.add(b.sub(first, part.start), in.coordinates[0]);
    Value position = part.indices ? in[0] : entry;
    Value isValid = b.bitAnd(b.inRange(entry, b.sub(part.end, part.start)),
                             b.inRange(position, part.keys));
    if (firstKey)
      isValid = b.bitAnd(isValid, b.atLeast(position, firstKey));
    if (part.table)
      isValid = b.bitAnd(isValid, b.inRange(in[1], part.pages));
    return b.select(isValid, position, -1);
  });
  if (members)
    members = map({positions, members}, [&](MapScalars in) {
      return b.select(b.atLeast(in[0], 0), in[1], 0);
    });
  bool isPaged = part.op.getPaged();
  if (!isPaged && !part.table && !part.offset)
    return {positions};

  Value rows = map({positions, pages}, [&](MapScalars in) {
    Value row = isPaged      ? b.rem(getSlot(part, in[0]), part.pageSize)
                : part.table ? in[1]
                             : getSlot(part, in[0]);
    return b.select(b.atLeast(in[0], 0), row, -1);
  });
  if (!isPaged)
    return {positions, rows};
  return {positions, rows, map({positions, pages}, [&](MapScalars in) {
            return part.table ? in[1]
                              : b.div(getSlot(part, in[0]), part.pageSize);
          })};
}

/// Covers the tile's rows in its first page, and needs no other stage's result,
/// so a long lead costs no registers.
void Keys::emitPrefetch(const Part &part, Value first) {
  mla::Cache cache = part.op.getStorage();
  Value entry = b.sub(first, part.start);
  Value count =
      b.select(b.atLeast(entry, 0), b.min(b.sub(part.end, first), tokens), 0);
  Value slot = getSlot(part, entry);
  Value page = b.div(slot, part.pageSize), row = b.rem(slot, part.pageSize);
  if (part.table) {
    page = lookUpPage(part, entry);
    count = b.select(b.inRange(page, part.pages), count, 0);
  }
  if (cache.paged || part.table)
    count = b.min(count, b.sub(part.pageSize, row));
  SmallVector<Value> origin{b.index(0), b.toIndex(sequence.kvHead), b.index(0)};
  int64_t axis = cache.getRowAxis().index;
  if (axis > 0)
    origin.insert(origin.begin(),
                  b.toIndex(cache.paged ? page : sequence.request));
  PrefetchOp::create(b, part.cache, origin, cache.paged ? row : page, count,
                     axis, cache.getFormat());
}

Rows Keys::getRows(const Part &part, ValueRange located) {
  mla::Cache cache = part.op.getStorage();
  Rows rows{{b.index(0), b.toIndex(sequence.kvHead)},
            cache.paged ? located[1] : located.back(),
            cache.paged ? located[2] : Value(),
            cache.getRowAxis().index};
  if (rows.axis > 0)
    rows.origin.insert(rows.origin.begin(),
                       cache.paged ? b.index(0) : b.toIndex(sequence.request));
  return rows;
}

Value Keys::emitGather(const Part &part, const Rows &rows, bool ofValues) {
  Type element = part.op.getType().getElementType();
  mla::FormatAttr format =
      (ofValues ? part.op.getValueStorage() : part.op.getStorage()).getFormat();
  Value tensor = ofValues ? part.values : part.cache;
  Value factor = loadScale(b, reader.scope[part.op.getTensorScale()]);
  if (part.op.isPlain() && groups.size() == 1 && !factor)
    return rows.gatherPadded(b, tensor, b.index(0), format.getWidth());
  if (part.format && !ofValues)
    return rows.decode(b, tensor, part.scales, formats.getArrayRef(), element,
                       factor, part.format);
  return rows.decode(b, tensor, ofValues ? part.valueScales : part.scales,
                     format, element, factor);
}

/// Loading an index and checking it are two stages, so that a schedule can hide
/// the load's latency. Where groups are gathered apart, all but one give -1 and
/// zeros for each key.
Keys::Located Keys::emitLocating(FirstFn getFirst, StringRef suffix) {
  bool merges = groups.size() > 1;
  auto index = StageOp::create(b, "index" + suffix, [&] {
    Value first = getFirst();
    auto loaded = llvm::map_to_vector(groups, [&](Parts group) {
      return emitIndex(pick(group, first), first);
    });
    if (reader.isGrouped())
      for (Parts group : groups)
        loaded.push_back(emitMembers(pick(group, first), first));
    return loaded;
  });

  // Which of the stage's results are each group's.
  SmallVector<std::pair<size_t, size_t>> slices;
  auto locate = StageOp::create(b, "locate" + suffix, [&] {
    Value first = getFirst(), positions, members;
    SmallVector<Value> results;
    for (auto [number, group] : llvm::enumerate(groups)) {
      Value ownMembers;
      if (reader.isGrouped())
        ownMembers = index.getResult(groups.size() + number);
      SmallVector<Value> own = emitLocate(pick(group, first), first,
                                          index.getResult(number), ownMembers);
      slices.emplace_back(results.size(), own.size());
      results.append(own);
      takeLarger(b, positions, own.front());
      if (ownMembers)
        takeLarger(b, members, ownMembers);
    }
    if (merges)
      results.push_back(positions);
    if (members)
      results.push_back(members);
    return results;
  });
  ValueRange results = locate.getResults();
  Located located{merges ? results.drop_back(reader.isGrouped()).back()
                         : results.front(),
                  reader.isGrouped() ? results.back() : Value()};
  for (auto [start, count] : slices)
    located.ofGroups.push_back(locate.getResults().slice(start, count));
  return located;
}

Value Keys::emitGatherStage(StringRef name, FirstFn getFirst,
                            const Located &located, bool ofValues) {
  return emitStage(b, name, [&] {
    Value sum;
    for (auto [group, found] : llvm::zip(groups, located.ofGroups)) {
      Part part = pick(group, getFirst());
      Value own = emitGather(part, getRows(part, found), ofValues);
      sum = !sum ? own
                 : emitMap(b, getShape(own), {.tiles = {sum, own}},
                           [&](MapScalars in) { return b.add(in[0], in[1]); });
    }
    return sum;
  });
}

Keys::Tile Keys::emitStages(FirstFn getFirst, ScheduleAttr schedule) {
  bool hasValues = parts.front().values != nullptr;
  Located located = emitLocating(getFirst);
  if (schedule.hasStep("prefetch"))
    emitEffectStage(b, "prefetch", [&] {
      Value first = getFirst();
      for (Parts group : groups)
        if (!reader.isIndexed)
          emitPrefetch(pick(group, first), first);
    });
  Value rows = emitGatherStage(hasValues ? "gather.keys" : "gather", getFirst,
                               located, /*ofValues=*/false);
  Value values = hasValues ? emitGatherStage("gather.values", getFirst, located,
                                             /*ofValues=*/true)
                           : rows;
  return {located.positions, located.members, rows, values};
}

} // namespace mlac
