#include "passes/Tiling/TopK/TopKRow.h"

#include "passes/Support/Tiles.h"
#include "passes/Tiling/Keys.h"

using namespace mlir;

namespace mlac {

/// From a sign and a magnitude to two's complement, or back.
static Value swapSignForm(Emitter &b, Value bits) {
  return b.select(b.less(bits, 0), b.sub(b.i32(INT32_MIN), bits), bits);
}

/// An integer that ranks as the f32 `score` does. A -inf that is hidden ranks
/// lowest, and then NaN.
static Value toKey(Emitter &b, Value score, bool keepsHidden) {
  Value bits = arith::BitcastOp::create(b, b.getI32Type(), score);
  Value key = b.select(b.equal(score, score), swapSignForm(b, bits), kNaNKey);
  return keepsHidden
             ? key
             : b.select(b.equal(score, -kInfinity), b.i32(kHiddenKey), key);
}

/// The least f32 whose key is `key` or more, or NaN if there is none.
static Value toScore(Emitter &b, Value key, bool keepsHidden) {
  Value least =
      b.f32(keepsHidden ? -kInfinity : std::numeric_limits<float>::lowest());
  Value bits = swapSignForm(b, b.max(key, toKey(b, least, keepsHidden)));
  return arith::BitcastOp::create(b, b.getF32Type(), bits);
}

TopKRow::TopKRow(Emitter &b, const Scope &scope, mla::TopKOp op, Value scores,
                 Value number, Value inChunk, const Scores *source)
    : b(b), scope(scope), op(op), scores(scores), indices(scope[op]),
      inScores(locateRow(b, scores, inChunk)),
      inIndices(locateRow(b, indices, number)) {
  k = b.sub(b.toI32(b.createOrFold<memref::DimOp>(indices, inIndices.size())),
            op.getTail());
  Value columns =
      b.toI32(b.createOrFold<memref::DimOp>(scores, inScores.size()));
  Range scored{b.i32(0), columns};
  if (source) {
    Value groups =
        b.toI32(b.createOrFold<memref::DimOp>(indices, inIndices.size() - 1));
    query.emplace(Sequence::ofQuery(source->reader, b.div(number, groups)));
    if (source->reader.isIndexed)
      query->kvHead = b.rem(number, groups);
    Range keys = source->getRange(*query, query->firstQuery);
    scored = source->getColumns(keys);
    firstKey = source->output.isRelative ? keys.start : b.i32(0);
    if (op.getTail())
      tail = findTail(*source);
  }
  Value given = op.getStarts() ? loadOwn(op.getStarts()) : b.i32(0);
  windowStart = b.min(b.max(given, 0), columns);
  length = b.sub(scored.end, windowStart);
  // The scores' own lengths end no sooner than their range.
  bool isImplied =
      source && !op.getStarts() && op.getLengths() == source->output.lengths;
  if (op.getLengths() && !isImplied) {
    Value inRow = b.add(b.max(loadOwn(op.getLengths()), 0), b.min(given, 0));
    length = b.min(b.max(inRow, 0), length);
  }
  start = windowStart;
  if (source) {
    start = b.max(windowStart, scored.start);
    length = b.max(b.sub(length, b.sub(start, windowStart)), 0);
  }
  // Only a tail has the op run with a k of 0, and no selection takes that.
  if (tail)
    length = b.select(b.less(b.i32(0), k), length, 0);
}

Value TopKRow::loadOwn(Value tensor, ValueRange rest) const {
  SmallVector<Value> at(ArrayRef(inIndices).take_front(
      cast<ShapedType>(tensor.getType()).getRank() - rest.size()));
  llvm::append_range(at, rest);
  return loadInteger(b, scope[tensor], at);
}

Value TopKRow::getScore(Value position) const {
  SmallVector<Value> at = inScores;
  at.push_back(b.toIndex(b.add(start, position)));
  return b.convert(memref::LoadOp::create(b, scores, at), b.getF32Type());
}

Value TopKRow::load(Value position) const {
  return arith::BitcastOp::create(b, b.getI32Type(), getScore(position));
}

Value TopKRow::getKey(Value word, Value position) const {
  Value score = b.createOrFold<arith::BitcastOp>(b.getF32Type(), word);
  return b.select(isForced(position, score), b.i32(INT32_MAX),
                  toKey(b, score, op.getKeepHidden()));
}

Value TopKRow::reaches(Value word, Value position, Value low) const {
  Value score = b.createOrFold<arith::BitcastOp>(b.getF32Type(), word);
  return b.bitOr(b.atLeast(score, toScore(b, low, op.getKeepHidden())),
                 isForced(position, score));
}

Value TopKRow::isVisible(Value score) const {
  return op.getKeepHidden() ? b.constant(b.getI1Type(), 1)
                            : b.equal(b.equal(score, -kInfinity), 0);
}

Value TopKRow::countHidden(const Threads &threads, bool atStart) const {
  auto isVisibleAt = [&](Value distance) {
    return isVisible(
        getScore(atStart ? distance : b.sub(b.sub(length, 1), distance)));
  };
  auto search = [&]() -> SmallVector<Value> {
    Value nearest = b.loop(threads.id, length, threads.getCount(), length,
                           [&](Value distance, Emitter::State least) {
                             least[0] =
                                 b.select(isVisibleAt(distance),
                                          b.min(least[0], distance), least[0]);
                           })[0];
    return {b.sub(length, threads.findMax(b.sub(length, nearest)))};
  };
  Value zero = b.i32(0);
  auto searchIfHidden = [&]() -> SmallVector<Value> {
    return b.choose(b.equal(isVisibleAt(zero), 0), search, zero);
  };
  return b.choose(b.less(zero, length), searchIfHidden, zero).front();
}

void TopKRow::findEnds(const Threads &threads) {
  if (op.getFirst() > 0)
    firstVisible = countHidden(threads, /*atStart=*/true);
  if (op.getLast() > 0)
    visibleEnd = b.sub(length, countHidden(threads, /*atStart=*/false));
}

Value TopKRow::isForced(Value position, Value score) const {
  Value forced = b.constant(b.getI1Type(), 0);
  if (firstVisible)
    forced = b.less(b.sub(position, firstVisible), op.getFirst());
  if (visibleEnd)
    forced =
        b.bitOr(b.atLeast(position, b.sub(visibleEnd, op.getLast())), forced);
  return b.bitAnd(isVisible(score), forced);
}

Value TopKRow::mapThroughTable(Value position) const {
  if (!op.getTable())
    return position;
  Value size = scope[op.getPageSize()], listed = b.div(position, size);
  Value pages = scope.getSize(b, mla::Axis::fromEnd(op.getTable(), "table", 1));
  Value slot =
      b.add(b.mul(b.toI64(loadOwn(op.getTable(), listed)), b.toI64(size)),
            b.toI64(b.rem(position, size)));
  return b.select(b.bitAnd(b.less(b.toIndex(listed), pages),
                           b.inRange(slot, int64_t(INT32_MAX) + 1)),
                  b.toI32(slot), -1);
}

Value TopKRow::findTail(const Scores &source) const {
  const mla::ScoreOutput &output = source.output;
  Value own = query->firstQuery;
  Value keys = Keys(*query, /*tokens=*/1).getKeyCount();
  Value positions = b.max(b.add(query->getPosition(own, keys), 1), 0);
  Value isIncomplete =
      b.less(b.index(0), b.rem(positions, output.op.getKeyStride()));
  Value key = query->getEndKey(own, keys);
  Value start = output.starts
                    ? b.max(source.loadBound(output.starts, *query, own), 0)
                    : b.i32(0);
  Value exists =
      b.bitAnd(b.bitAnd(isIncomplete, query->owns(own)),
               b.bitAnd(b.atLeast(key, start), b.less(key, INT32_MAX)));
  return b.select(
      exists, mapThroughTable(output.isRelative ? b.sub(key, start) : key), -1);
}

Value TopKRow::getIndex(Value position) const {
  Value column = b.add(position, start);
  if (op.getSlots()) {
    Keys keys(*query, /*tokens=*/1);
    return keys.findSlot(keys.findPosition(b.add(column, firstKey)));
  }
  return mapThroughTable(query ? b.sub(column, windowStart) : position);
}

void TopKRow::write(const Threads &threads, const Chosen &chosen,
                    function_ref<Value(Value)> getPosition) const {
  auto put = [&](Value place, Value index) {
    SmallVector<Value> at = inIndices;
    at.push_back(b.toIndex(place));
    memref::StoreOp::create(b, index, indices, at);
  };
  auto [before, count] =
      chosen.inCluster.total ? chosen.inCluster : Sums{b.i32(0), chosen.count};
  threads.load(
      chosen.count,
      [&](Value place) {
        return getIndex(getPosition(chosen.entries.get(place)));
      },
      [&](Value place, Value index) { put(b.add(place, before), index); });
  Value spares = b.add(b.sub(k, count), op.getTail());
  if (chosen.inCluster.total)
    spares = b.select(b.equal(tile::BlockRankOp::create(b), 0), spares, 0);
  threads.forEach(spares, [&](Value spare) {
    put(b.add(count, spare),
        tail ? b.select(b.equal(spare, 0), tail, -1) : b.i32(-1));
  });
}

} // namespace mlac
