// The sequential, tiled form of `mla.index_scores`. A tile's rows are the heads
// of a few queries, one query after another.

#include "passes/Tiling/TileScores.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/Kernels.h"
#include "passes/Tiling/Factors.h"
#include "passes/Tiling/Keys.h"
#include "passes/Tiling/StoredRows.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {
namespace {

/// A query with at most this many keys is *short*. Its scores may all nearly
/// cancel, so they are too small for a product with short sums.
constexpr int64_t kShortRange = 32;

class ScoresItem {
public:
  ScoresItem(const ScoreWork &work, const Item &item, Type element);

  void emit();

private:
  struct Trip {
    /// Emits the first key's position.
    function_ref<Value()> getFirst;
    /// Each key's position, or -1; then its scale, if it has one.
    SmallVector<Value, 2> facts;
    ScaledTile queries, keys;
    Value products;
  };
  /// The keys that any of the tile's queries needs, and any short one. An end
  /// may be before its start.
  struct Cover {
    Range all, ofShort;
  };
  using ReduceFn = function_ref<SmallVector<Value>(Value products)>;

  bool isScaled() const { return work.schedule.getFactors().has_value(); }
  Value getQuery(Value row) {
    return b.add(firstQuery, b.div(row, work.rowsPerQuery));
  }
  Value getHead(Value row) {
    return b.add(b.mul(sequence.kvHead, reader.group),
                 b.rem(row, work.rowsPerQuery));
  }
  Value isOwn(Value query) {
    return b.inRange(b.sub(query, own.start), b.sub(own.end, own.start));
  }
  Value isUsed(Value row) {
    return b.bitAnd(isOwn(getQuery(row)),
                    b.less(b.rem(row, work.rowsPerQuery), reader.group));
  }
  /// The end of this item's part of a query's range.
  Value getEnd(Value query) {
    return b.select(isOwn(query),
                    b.min(scores.getRange(sequence, query).end, span.end), 0);
  }

  Value isShort(Range range) {
    return b.less(b.sub(range.end, range.start), kShortRange + 1);
  }

  Cover coverRanges();
  Value markShortQueries(int64_t rows, function_ref<Value(Value)> getQuery);
  SmallVector<Value> reduceProducts(const Trip &trip, Value areShort,
                                    ReduceFn reduce);
  void findSpan(const Item &item, Range needed);
  Rows locateQueries();
  ScaledTile emitQueries();
  Value applyRowScales(Value factor, Value row);
  void emitTrips(ScaledTile queries, function_ref<void(const Trip &)> finish);
  void emitTokenScores(ScaledTile queries);
  Value emitBlockMaxima(Value products, const Trip &trip,
                        ArrayRef<Value> rowFacts, int64_t block, bool maySkip);
  void emitBlockScores(ScaledTile queries);

  const ScoreWork &work;
  const Scores &scores;
  const Reader &reader;
  Emitter &b;
  mla::IndexScoresOp op;
  Type element;
  int64_t heads, tokens;
  ScoreUnit unit;
  const Sequence &sequence;
  StoredRows queryRows;
  Keys keys;
  /// The tile's first query, those that it scores, and the item's keys.
  Value firstQuery;
  Range own, span;
  /// Covers the keys of its short queries.
  Range shortKeys;
  /// Whether there are any. Null unless the product has short sums.
  Value hasShortKeys;
};

} // namespace

ScoresItem::ScoresItem(const ScoreWork &work, const Item &item, Type element)
    : work(work), scores(work.scores), reader(scores.reader), b(reader.b),
      op(scores.op), element(element), heads(work.schedule.getHeads()),
      tokens(work.schedule.getTokens()), unit(work.findUnit(item.sequence)),
      sequence(unit.sequence), queryRows(b, reader.scope, op.getStorage()),
      keys(sequence, tokens),
      firstQuery(b.add(unit.origin,
                       b.mul(b.div(item.firstRow, heads), work.tileQueries))) {
  own.start = b.max(firstQuery, unit.queries.start);
  own.end = b.max(b.min(b.add(firstQuery, work.tileQueries), unit.queries.end),
                  own.start);
  Cover cover = coverRanges();
  findSpan(item, cover.all);
  keys.endAtEntry(span.end);
  shortKeys = cover.ofShort;
  if (hasShortSums(element, work.schedule, *getTarget(op)))
    hasShortKeys = b.less(b.i32(0), shortKeys.end);
}

ScoresItem::Cover ScoresItem::coverRanges() {
  if (!op.getStarts() && !op.getEnds()) {
    // A later query sees no fewer keys.
    Value last = b.sub(own.end, 1), zero = b.i32(0);
    Value end = b.select(isOwn(last), scores.getRange(sequence, last).end, 0);
    Value hasShort = isShort(scores.getRange(sequence, own.start));
    return {{zero, end}, {zero, b.select(hasShort, b.i32(kShortRange), 0)}};
  }
  Range none{b.i32(kMaxCount), b.i32(0)};
  Cover cover{none, none};
  for (int64_t index : llvm::seq(work.schedule.getQueries().value_or(1))) {
    Value query = b.add(firstQuery, index);
    Range range = scores.getRange(sequence, query);
    auto extend = [&](Range &all, Value counts) {
      all = {b.select(counts, b.min(all.start, range.start), all.start),
             b.select(counts, b.max(all.end, range.end), all.end)};
    };
    Value counts = b.bitAnd(isOwn(query), b.less(range.start, range.end));
    extend(cover.all, counts);
    extend(cover.ofShort, b.bitAnd(counts, isShort(range)));
  }
  return cover;
}

/// Whether each of `rows` belongs to a short query. Null if that is no matter.
Value ScoresItem::markShortQueries(int64_t rows,
                                   function_ref<Value(Value)> getQuery) {
  if (!hasShortKeys)
    return nullptr;
  return emitVector(b, rows, [&](Value row) {
    return isShort(scores.getRange(sequence, getQuery(row)));
  });
}

/// What `reduce` makes of a trip's products, or for the rows that `areShort`,
/// of exact ones. The other rows keep their bits, whichever queries share the
/// tile.
SmallVector<Value> ScoresItem::reduceProducts(const Trip &trip, Value areShort,
                                              ReduceFn reduce) {
  SmallVector<Value> results = reduce(trip.products);
  if (!hasShortKeys)
    return results;
  auto redo = [&] {
    SmallVector<Value> mended =
        reduce(emitProducts(b, trip.queries, trip.keys, /*isExact=*/true));
    for (auto [tile, rough] : llvm::zip(mended, results)) {
      ArrayRef<int64_t> shape = getTileType(tile.getType()).getShape();
      MapInputs inputs{.tiles = {tile, rough}};
      (shape.size() == 1 ? inputs.tiles : inputs.rows).push_back(areShort);
      tile = emitMap(b, shape, inputs, [&](MapScalars in) {
        return b.select(in[2], in[0], in[1]);
      });
    }
    return mended;
  };
  Value first = trip.getFirst();
  Value isNear = op.getStarts()
                     ? b.bitAnd(b.less(first, shortKeys.end),
                                b.less(shortKeys.start, b.add(first, tokens)))
                     : b.less(first, kShortRange);
  return b.choose(b.bitAnd(hasShortKeys, isNear), redo, results);
}

/// A unit's first and last item reach as far as the queries do.
void ScoresItem::findSpan(const Item &item, Range needed) {
  auto [start, end] = needed;
  span.start = b.select(b.equal(item.begin, 0), start,
                        b.max(start, b.add(unit.keys.start, item.begin)));
  end = b.select(b.equal(item.end, INT32_MAX), end,
                 b.min(end, b.add(unit.keys.start, item.end)));
  span.end = b.max(end, span.start);
}

Rows ScoresItem::locateQueries() {
  Rows rows{.axis = op.getHeadAxis().index};
  for (Value index : scores.locate(sequence.request, b.i32(0)))
    rows.origin.push_back(b.toIndex(index));
  rows.origin.push_back(b.index(0));
  rows.rows = emitVector(b, heads, [&](Value row) {
    return b.select(isUsed(row), getHead(row), -1);
  });
  rows.outer = emitVector(b, heads, [&](Value row) { return getQuery(row); });
  return rows;
}

ScaledTile ScoresItem::emitQueries() {
  if (!isScaled())
    return {emitStage(b, "query", [&] {
      return queryRows.gather(locateQueries(), element);
    })};
  return {emitStage(b, "query.codes",
                    [&] { return queryRows.gatherCodes(locateQueries()); }),
          emitStage(b, "query.scales", [&] {
            return queryRows.gatherGroupScales(locateQueries());
          })};
}

/// `factor` times the scales that are the same all along a row. It may be null,
/// and so may the result.
Value ScoresItem::applyRowScales(Value factor, Value row) {
  SmallVector<Value> at = scores.locate(sequence.request, getQuery(row));
  at.push_back(getHead(row));
  for (Value scale :
       {keys.getPendingScale(),
        queryRows.haveScales() ? queryRows.loadScale(at) : Value()})
    if (scale)
      factor = factor ? b.mul(factor, scale) : scale;
  return factor;
}

/// Keys are located twice: for the threads that gather their rows, and with one
/// thread to a key for all else.
void ScoresItem::emitTrips(ScaledTile queries,
                           function_ref<void(const Trip &)> finish) {
  StoredRows keyRows(b, reader.scope,
                     mla::GatherKVOp(reader.views.front()).getStorage());
  Value trips = CountTilesOp::create(b, b.sub(span.end, span.start), tokens);
  b.loop(b.i32(0), trips, 1, {}, [&](Value number, Emitter::State) {
    auto getFirst = [&] { return b.add(b.mul(number, tokens), span.start); };
    Keys::Located rows = keys.emitLocating(getFirst, ".keys");
    Keys::Located each = keys.emitLocating(getFirst, ".columns");
    Trip trip{getFirst, {each.positions}, queries};
    if (keyRows.haveScales())
      trip.facts.push_back(emitStage(b, "gather.scales", [&] {
        return keyRows.gatherScales(keys.getRows(each));
      }));
    trip.keys.codes = emitStage(b, "gather.keys", [&] {
      return isScaled() ? keyRows.gatherCodes(keys.getRows(rows))
                        : keyRows.gather(keys.getRows(rows), element);
    });
    if (isScaled())
      trip.keys.scales = emitStage(b, "gather.scales", [&] {
        return keyRows.gatherGroupScales(keys.getRows(each));
      });
    trip.products = emitStage(
        b, "score", [&] { return emitProducts(b, queries, trip.keys); });
    finish(trip);
  });
}

void ScoresItem::emitTokenScores(ScaledTile queries) {
  int64_t count = work.schedule.getQueries().value_or(1);
  Value weights = emitStage(b, "weights", [&] {
    return emitVector(b, heads, [&](Value row) {
      SmallVector<Value> at = scores.locate(sequence.request, getQuery(row));
      at.push_back(getHead(row));
      Value weight = emitLoad(b, reader.scope[op.getWeights()], at);
      return b.select(isUsed(row), b.mul(applyRowScales(weight, row), 0.5), 0);
    });
  });
  Value starts = emitVector(b, count, [&](Value index) {
    return scores.getRange(sequence, b.add(firstQuery, index)).start;
  });
  Value ends = emitVector(
      b, count, [&](Value index) { return getEnd(b.add(firstQuery, index)); });
  Value rows = emitVector(b, count, [&](Value index) {
    return scores.findRow(sequence.request, b.add(firstQuery, index),
                          sequence.kvHead);
  });
  Value areShort = markShortQueries(
      count, [&](Value index) { return b.add(firstQuery, index); });
  auto fold = [&](Value products) -> SmallVector<Value> {
    // Twice the ReLU, for which the weights are halved. Unlike a maximum, it
    // leaves nothing finite that was not.
    Value positive =
        emitMap(b, {heads, tokens}, {.tiles = {products}}, [&](MapScalars in) {
          return b.add(in[0], math::AbsFOp::create(b, in[0]));
        });
    return {FoldOp::create(
        b, RankedTensorType::get({count, tokens}, b.getF32Type()), positive,
        weights)};
  };

  emitTrips(queries, [&](const Trip &trip) {
    Value sums = emitStage(b, "fold", [&] {
      return reduceProducts(trip, areShort, fold).front();
    });
    // A schedule may have these arrive while the product runs.
    auto facts = StageOp::create(b, "output.keys", [&]() -> SmallVector<Value> {
      return llvm::map_to_vector(trip.facts, [&](Value fact) {
        return emitMap(b, {count, tokens}, {.columns = {fact}},
                       [](MapScalars in) { return in[0]; });
      });
    });
    auto store = [&](MapScalars in) {
      ValueRange ofKey = in.elements.slice(1, trip.facts.size());
      ValueRange ofQuery = in.elements.drop_front(1 + ofKey.size());
      Value start = ofQuery[0], end = ofQuery[1], row = ofQuery[2];
      Value sum = ofKey.size() > 1 ? b.mul(in[0], ofKey[1]) : in[0];
      Value score =
          b.select(b.atLeast(ofKey[0], 0), b.finiteOrNaN(sum), -kInfinity);
      Value key = b.add(trip.getFirst(), in.coordinates[1]);
      b.when(b.bitAnd(b.atLeast(key, start), b.less(key, end)),
             [&] { scores.store(score, row, scores.getColumn(key, start)); });
      return score;
    };
    MapInputs inputs{.tiles = {sums}, .rows = {starts, ends, rows}};
    llvm::append_range(inputs.tiles, facts.getResults());
    emitEffectStage(b, "output.scores",
                    [&] { emitMap(b, {count, tokens}, inputs, store); });
  });
}

/// Apart from the scale of a whole row, which multiplies the products.
static bool canHoldInfinity(const mla::Cache &cache) {
  auto hasInfinity = [](FloatType type) {
    return APFloat::semanticsHasInf(type.getFloatSemantics());
  };
  return llvm::any_of(cache.getFormat().dropRowScale().getSegments(),
                      [&](mla::SegmentAttr segment) {
                        return hasInfinity(segment.getType()) ||
                               (segment.getScale() &&
                                hasInfinity(segment.getScale().getType()));
                      });
}

/// Of the tile's block number `block`. `rowFacts` are each row's end, and then
/// its scale if it has one.
Value ScoresItem::emitBlockMaxima(Value products, const Trip &trip,
                                  ArrayRef<Value> rowFacts, int64_t block,
                                  bool maySkip) {
  MapInputs inputs{{products}, llvm::to_vector<2>(rowFacts), trip.facts};
  Value visible = emitMap(b, {heads, tokens}, inputs, [&](MapScalars in) {
    ValueRange ofRow = in.elements.slice(1, rowFacts.size());
    ValueRange ofColumn = in.elements.take_back(trip.facts.size());
    Value score = in[0];
    for (ValueRange facts : {ofRow, ofColumn})
      if (facts.size() > 1)
        score = b.mul(score, b.finiteOrNaN(facts[1]));
    Value counts = b.inRange(ofColumn[0], ofRow[0]);
    if (op.getBlockSize() < tokens)
      counts = b.bitAnd(
          counts, b.equal(b.div(in.coordinates[1], op.getBlockSize()), block));
    return b.select(counts, score, -kInfinity);
  });
  visible.getDefiningOp<MapOp>().setUnlessInRange(
      maySkip && inputs.rows.size() + inputs.columns.size() == 2 &&
      op.getBlockSize() == tokens);
  return emitRowMax(b, visible);
}

void ScoresItem::emitBlockScores(ScaledTile queries) {
  Value ends =
      emitVector(b, heads, [&](Value row) { return getEnd(getQuery(row)); });
  SmallVector<Value> rowFacts{ends};
  if (keys.getPendingScale() || queryRows.haveScales())
    rowFacts.push_back(emitVector(
        b, heads, [&](Value row) { return applyRowScales(nullptr, row); }));
  Value rows = emitVector(b, heads, [&](Value row) {
    return scores.findRow(sequence.request, getQuery(row), getHead(row));
  });
  Value areShort =
      markShortQueries(heads, [&](Value row) { return getQuery(row); });

  int64_t size = op.getBlockSize();
  // A maximum would pass over a product of -inf.
  bool mayBeInfinite =
      canHoldInfinity(op.getStorage()) ||
      canHoldInfinity(mla::GatherKVOp(reader.views.front()).getStorage());
  emitTrips(queries, [&](const Trip &trip) {
    auto findMaxima = [&](Value products) -> SmallVector<Value> {
      // Skipping the mask would keep all of an exact product in registers.
      bool maySkip = products == trip.products;
      if (mayBeInfinite)
        products = emitFiniteOrNaN(b, products);
      return llvm::map_to_vector(llvm::seq(tokens / size), [&](int64_t block) {
        return emitBlockMaxima(products, trip, rowFacts, block, maySkip);
      });
    };
    auto reduce = StageOp::create(b, "reduce", [&] {
      return reduceProducts(trip, areShort, findMaxima);
    });
    emitEffectStage(b, "output", [&] {
      for (auto [block, maxima] : llvm::enumerate(reduce.getResults())) {
        Value key = b.add(trip.getFirst(), block * size);
        emitMap(b, heads, {.tiles = {maxima, ends, rows}}, [&](MapScalars in) {
          b.when(b.less(key, in[1]), [&] {
            scores.store(in[0], in[2], scores.getColumn(key, nullptr));
          });
          return in[0];
        });
      }
    });
  });
}

void ScoresItem::emit() {
  ScaledTile queries = emitQueries();
  op.getBlock() ? emitBlockScores(queries) : emitTokenScores(queries);
}

void emitScoresItem(const ScoreWork &work, const Item &item, Type element) {
  ScoresItem(work, item, element).emit();
}

} // namespace mlac
