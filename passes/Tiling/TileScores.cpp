// The sequential, tiled form of `mla.index_scores`. A tile's rows are the heads
// of a few queries, one query after another.

#include "passes/Tiling/TileScores.h"

#include "passes/Tiling/Keys.h"
#include "passes/Tiling/StoredRows.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {
namespace {

class ScoresItem {
public:
  ScoresItem(const ScoreWork &work, const Item &item, Type element);

  void emit();

private:
  /// What a trip knows of each of its keys.
  struct Columns {
    /// Emits the first one's position.
    function_ref<Value()> getFirst;
    /// Each one's position, or -1; then its scale, if it has one.
    SmallVector<Value, 2> facts;
  };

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

  Range coverRanges();
  void findSpan(const Item &item);
  Rows locateQueries();
  ScaledTile emitQueries();
  Value applyRowScales(Value factor, Value row);
  void emitTrips(ScaledTile queries,
                 function_ref<void(Value, const Columns &)> finish);
  void emitTokenScores(ScaledTile queries);
  Value emitBlockMaxima(Value products, const Columns &columns,
                        ArrayRef<Value> rowFacts, int64_t block);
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
  findSpan(item);
  keys.endAtEntry(span.end);
}

/// The keys that any of the tile's queries needs. Its end may be before its
/// start.
Range ScoresItem::coverRanges() {
  if (!op.getStarts() && !op.getEnds()) {
    Value last = b.sub(own.end, 1);
    return {b.i32(0),
            b.select(isOwn(last), scores.getRange(sequence, last).end, 0)};
  }
  Range all{b.i32(kMaxCount), b.i32(0)};
  for (int64_t index : llvm::seq(work.schedule.getQueries().value_or(1))) {
    Value query = b.add(firstQuery, index);
    auto [start, end] = scores.getRange(sequence, query);
    Value counts = b.bitAnd(isOwn(query), b.less(start, end));
    all = {b.select(counts, b.min(all.start, start), all.start),
           b.select(counts, b.max(all.end, end), all.end)};
  }
  return all;
}

/// A unit's first and last item reach as far as the queries do.
void ScoresItem::findSpan(const Item &item) {
  auto [start, end] = coverRanges();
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
                           function_ref<void(Value, const Columns &)> finish) {
  StoredRows keyRows(b, reader.scope,
                     mla::GatherKVOp(reader.views.front()).getStorage());
  Value trips = CountTilesOp::create(b, b.sub(span.end, span.start), tokens);
  b.loop(b.i32(0), trips, 1, {}, [&](Value trip, Emitter::State) {
    auto getFirst = [&] { return b.add(b.mul(trip, tokens), span.start); };
    Keys::Located rows = keys.emitLocating(getFirst, ".keys");
    Keys::Located each = keys.emitLocating(getFirst, ".columns");
    ScaledTile tile{emitStage(b, "gather.keys", [&] {
      return isScaled() ? keyRows.gatherCodes(keys.getRows(rows))
                        : keyRows.gather(keys.getRows(rows), element);
    })};
    if (isScaled())
      tile.scales = emitStage(b, "gather.scales", [&] {
        return keyRows.gatherGroupScales(keys.getRows(each));
      });
    Columns columns{getFirst, {each.positions}};
    if (keyRows.haveScales())
      columns.facts.push_back(emitStage(b, "gather.scales", [&] {
        return keyRows.gatherScales(keys.getRows(each));
      }));
    finish(
        emitStage(b, "score", [&] { return emitProducts(b, queries, tile); }),
        columns);
  });
}

void ScoresItem::emitTokenScores(ScaledTile queries) {
  int64_t count = work.schedule.getQueries().value_or(1);
  Value weights = emitStage(b, "weights", [&] {
    return emitVector(b, heads, [&](Value row) {
      SmallVector<Value> at = scores.locate(sequence.request, getQuery(row));
      at.push_back(getHead(row));
      Value weight = emitLoad(b, reader.scope[op.getWeights()], at);
      return b.select(isUsed(row), applyRowScales(weight, row), 0);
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

  emitTrips(queries, [&](Value products, const Columns &columns) {
    Value sums = emitStage(b, "fold", [&] {
      Value positive = emitMap(b, {heads, tokens}, {.tiles = {products}},
                               [&](MapScalars in) { return b.max(in[0], 0); });
      return FoldOp::create(
          b, RankedTensorType::get({count, tokens}, b.getF32Type()), positive,
          weights);
    });
    auto store = [&](MapScalars in) {
      Value start = in[1], end = in[2], row = in[3], position = in[4];
      Value sum = columns.facts.size() > 1 ? b.mul(in[0], in[5]) : in[0];
      Value score = b.select(b.atLeast(position, 0), sum, -kInfinity);
      Value key = b.add(columns.getFirst(), in.coordinates[1]);
      b.when(b.bitAnd(b.atLeast(key, start), b.less(key, end)),
             [&] { scores.store(score, row, scores.getColumn(key, start)); });
      return score;
    };
    emitEffectStage(b, "output", [&] {
      emitMap(b, {count, tokens},
              {.tiles = {sums},
               .rows = {starts, ends, rows},
               .columns = columns.facts},
              store);
    });
  });
}

/// Of the tile's block number `block`. `rowFacts` are each row's end, and then
/// its scale if it has one.
Value ScoresItem::emitBlockMaxima(Value products, const Columns &columns,
                                  ArrayRef<Value> rowFacts, int64_t block) {
  MapInputs inputs{{products}, llvm::to_vector<2>(rowFacts), columns.facts};
  Value visible = emitMap(b, {heads, tokens}, inputs, [&](MapScalars in) {
    ValueRange ofRow = in.elements.slice(1, rowFacts.size());
    ValueRange ofColumn = in.elements.take_back(columns.facts.size());
    Value score = in[0];
    for (ValueRange facts : {ofRow, ofColumn})
      if (facts.size() > 1)
        score = b.mul(score, facts[1]);
    Value counts = b.inRange(ofColumn[0], ofRow[0]);
    if (op.getBlockSize() < tokens)
      counts = b.bitAnd(
          counts, b.equal(b.div(in.coordinates[1], op.getBlockSize()), block));
    return b.select(counts, score, -kInfinity);
  });
  visible.getDefiningOp<MapOp>().setUnlessInRange(
      inputs.rows.size() + inputs.columns.size() == 2 &&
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

  int64_t size = op.getBlockSize();
  emitTrips(queries, [&](Value products, const Columns &columns) {
    auto reduce = StageOp::create(b, "reduce", [&] {
      return llvm::map_to_vector(llvm::seq(tokens / size), [&](int64_t block) {
        return emitBlockMaxima(products, columns, rowFacts, block);
      });
    });
    emitEffectStage(b, "output", [&] {
      for (auto [block, maxima] : llvm::enumerate(reduce.getResults())) {
        Value key = b.add(columns.getFirst(), block * size);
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
