#include "passes/Tiling/TileScores.h"

#include "dialect/MLA/RowProgram.h"
#include "passes/Support/Stages.h"
#include "passes/Support/StoredRows.h"
#include "passes/Tiling/Keys.h"
#include "passes/Tiling/StepTiler.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {
namespace {

/// A query with at most this many keys is *short*. Its few scores may all
/// nearly cancel, which magnifies any rounding in their sums.
constexpr int64_t kShortRange = 32;

/// One work item. Its tile's rows are the heads of a few queries, one query
/// after another.
class ScoresItem : public StepTiler {
public:
  ScoresItem(const ScoreWork &work, const Item &item);

  void emit();

private:
  /// The keys that any of the tile's queries needs, and any short one. An end
  /// may be before its start.
  struct Cover {
    Range all, ofShort;
  };

  bool emitKeyOp(Operation *inner) override;
  Value getKeyVector(Value vector) override;

  Value getQuery(Value row) {
    return b.add(firstQuery, b.div(row, work.rowsPerQuery));
  }
  Value isOwn(Value query) {
    return b.inRange(b.sub(query, own.start), b.sub(own.end, own.start));
  }
  /// The end of this item's part of a query's range.
  Value getEnd(Value query) {
    return b.select(isOwn(query),
                    b.min(scores.getRange(sequence, query).end, span.end), 0);
  }
  Value isShort(Range range) {
    return b.less(b.sub(range.end, range.start), kShortRange + 1);
  }
  /// A vector, outside the loop, for the rows of `tile`. Those are the tile's
  /// own or, after a sum over heads, its queries.
  Value mapQueries(Value tile,
                   function_ref<Value(Value query, Value row)> element);

  Cover coverRanges();
  void findSpan(const Item &item, Range needed);
  void hideCandidates();
  void describeRows();
  KeyTile emitKeys(Value number);
  Value copyPositions();
  Value checkShortQueries(Value tile);
  void emitHeadSums(mla::SumHeadsOp sum);
  void emitKeyScores(Value sums);
  void emitScoresByHead(Value tile);

  const ScoreWork &work;
  const Scores &scores;
  ScoreUnit unit;
  const Sequence &sequence;
  Keys keys;
  /// The view's keys, before any are hidden.
  Value keyCount;
  /// Emits the iteration's first entry.
  std::function<Value()> getFirst;
  /// The tile's first query, those that it scores, and the item's keys.
  Value firstQuery;
  Range own, span;
  /// Covers the keys of its short queries.
  Range shortKeys;
  /// For the iteration's vectors, the same with a row for each query.
  DenseMap<Value, Value> ofQueries;
};

} // namespace

ScoresItem::ScoresItem(const ScoreWork &work, const Item &item)
    : StepTiler(work.scores.reader, work.schedule), work(work),
      scores(work.scores), unit(work.findUnit(item.sequence)),
      sequence(unit.sequence), keys(sequence, tokens),
      keyCount(keys.getKeyCount()),
      firstQuery(
          b.add(unit.origin, b.mul(b.div(item.firstRow, schedule.getHeads()),
                                   work.tileQueries))) {
  own.start = b.max(firstQuery, unit.queries.start);
  own.end = b.max(b.min(b.add(firstQuery, work.tileQueries), unit.queries.end),
                  own.start);
  Cover cover = coverRanges();
  findSpan(item, cover.all);
  keys.endAtEntry(span.end);
  if (reader.isIndexed)
    hideCandidates();
  shortKeys = cover.ofShort;
  describeRows();
}

void ScoresItem::hideCandidates() {
  auto load = [&](Value bounds) {
    return scores.loadBound(bounds, sequence, firstQuery);
  };
  keys.endAtKey(sequence.getEndKey(firstQuery, keyCount));
  if (scores.output.starts)
    keys.startAtKey(load(scores.output.starts));
  if (scores.output.ends)
    keys.endAtKey(b.max(load(scores.output.ends), 0));
}

ScoresItem::Cover ScoresItem::coverRanges() {
  if (reader.isIndexed || (!scores.output.starts && !scores.output.ends)) {
    // A later query sees no fewer keys.
    Value last = b.sub(own.end, 1), zero = b.i32(0);
    Value end = b.select(isOwn(last), scores.getRange(sequence, last).end, 0);
    Value hasShort = isShort(scores.getRange(sequence, own.start));
    return {{zero, end}, {zero, b.select(hasShort, b.i32(kShortRange), 0)}};
  }
  Range none{b.i32(kMaxCount), b.i32(0)};
  Cover cover{none, none};
  for (int64_t index : llvm::seq(schedule.getQueries().value_or(1))) {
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

/// A unit's first and last item reach as far as the queries do.
void ScoresItem::findSpan(const Item &item, Range needed) {
  Value start = scores.startGroup(needed.start), end = needed.end;
  span.start = b.select(b.equal(item.begin, 0), start,
                        b.max(start, b.add(unit.keys.start, item.begin)));
  end = b.select(b.equal(item.end, INT32_MAX), end,
                 b.min(end, b.add(unit.keys.start, item.end)));
  span.end = b.max(end, span.start);
}

/// A query's spare rows repeat its last head, with a weight of 0. Rows of zeros
/// would not do, since the step may map 0 to an infinity.
void ScoresItem::describeRows() {
  rows = {.size = schedule.getHeads(),
          .exists = [this](Value row) { return isOwn(getQuery(row)); },
          .request = sequence.request};
  if (op.isBatched())
    rows.fixed.push_back(sequence.request);
  rows.varying = {[this](Value row) { return getQuery(row); },
                  [this](Value row) {
                    return b.add(b.mul(sequence.kvHead, reader.group),
                                 b.min(b.rem(row, work.rowsPerQuery),
                                       b.sub(reader.group, 1)));
                  }};
  rows.getPosition = [this](Value row) {
    return sequence.getPosition(getQuery(row), keyCount);
  };
}

Value ScoresItem::mapQueries(Value tile,
                             function_ref<Value(Value, Value)> element) {
  return hoist([&] {
    return emitVector(b, getShape(tile).row(), [&](Value row) {
      return element(
          scores.output.isByHead ? getQuery(row) : b.add(firstQuery, row), row);
    });
  });
}

/// Keys are located twice: for the threads that gather their rows, and with one
/// thread to a key for all else.
StepTiler::KeyTile ScoresItem::emitKeys(Value number) {
  getFirst = [this, number] {
    return b.add(b.mul(number, tokens), span.start);
  };
  Keys::Located ofRows = keys.emitLocating(getFirst, ".keys");
  Keys::Located each = keys.emitLocating(getFirst, ".columns");
  mla::GatherKVOp view = reader.views.front();
  StoredRows stored(b, view.getStorage(), scope[view.getCache()],
                    scope[view.getScales()]);
  KeyTile tile{.positions = each.positions};
  if (!reader.isIndexed)
    tile.getFirst = getFirst;
  if (op.findInStep<mla::DotOp>().getScales())
    tile.scales = emitStage(b, "gather.scales", [&] {
      return stored.gatherScales(keys.getRows(each));
    });
  tile.keys = emitStage(b, "gather.keys", [&] {
    return stored.gather(keys.getRows(ofRows), view.getType().getElementType(),
                         /*appliesRowScale=*/!tile.scales,
                         loadScale(b, scope[view.getTensorScale()]));
  });
  return tile;
}

/// Candidates' positions, for the products. Those have another layout than the
/// sums, so need a vector of their own.
Value ScoresItem::copyPositions() {
  auto locate = trip.positions.getDefiningOp<StageOp>();
  stages[locate.getName()] = locate;
  OpBuilder::InsertionGuard guard(b);
  enterStage(locate.getName());
  return emitArrival(b, lookIntoStage(trip.positions));
}

/// For sums over heads, in a stage of its own, so that a schedule can have the
/// vector arrive while the MMA runs.
Value ScoresItem::getKeyVector(Value vector) {
  StageOp output = stages.lookup(stage::kOutputScores);
  if (vector == trip.positions && reader.isIndexed &&
      b.getInsertionBlock() != output.getBody())
    return copyPositions();
  if (!output || b.getInsertionBlock() != output.getBody())
    return vector;
  OpBuilder::InsertionGuard guard(b);
  enterStage(stage::kOutputKeys);
  Value &tile = ofQueries[vector];
  if (!tile)
    tile = emitMap(b, {schedule.getQueries().value_or(1), tokens},
                   {.columns = {vector}}, [](MapScalars in) { return in[0]; });
  return tile;
}

/// Only short queries' rows take the exact fallback, so no score depends on
/// which queries share its tile.
Value ScoresItem::checkShortQueries(Value tile) {
  if (!op.findInStep<mla::DotOp>().getAsStored())
    return tile;
  Value areShort = mapQueries(tile, [&](Value query, Value) {
    return isShort(scores.getRange(sequence, query));
  });
  Value hasAny = hoist([&] { return b.less(b.i32(0), shortKeys.end); });
  Value first = getFirst();
  Value isNear = scores.output.starts && !reader.isIndexed
                     ? b.bitAnd(b.less(first, shortKeys.end),
                                b.less(shortKeys.start, b.add(first, tokens)))
                     : b.less(first, kShortRange);
  return ExactIfOp::create(b, b.bitAnd(hasAny, isNear), tile, areShort);
}

void ScoresItem::emitHeadSums(mla::SumHeadsOp sum) {
  Value terms = getTile(sum.getTerms()), weights;
  {
    OpBuilder::InsertionGuard guard(b);
    enterStage(stage::kWeights);
    weights = emitScalarTile(sum.getWeight(), [&](Value weight, Value row) {
      Value isHead = b.less(b.rem(row, work.rowsPerQuery), reader.group);
      return b.select(b.bitAnd(rows.exists(row), isHead), weight, 0);
    });
  }
  auto type = RankedTensorType::get({schedule.getQueries().value_or(1), tokens},
                                    b.getF32Type());
  tiles.map(sum.getSums(),
            checkShortQueries(FoldOp::create(b, type, terms, weights)));
}

void ScoresItem::emitKeyScores(Value sums) {
  Value starts = mapQueries(sums, [&](Value query, Value) {
    return scores.getRange(sequence, query).start;
  });
  Value ends =
      mapQueries(sums, [&](Value query, Value) { return getEnd(query); });
  Value places = mapQueries(sums, [&](Value query, Value) {
    return scores.findRow(sequence.request, query, sequence.kvHead);
  });
  MapInputs inputs{.tiles = {sums, getKeyVector(trip.positions)},
                   .rows = {starts, ends, places}};
  int64_t size = scores.getGroupSize();
  if (size > 1) {
    Value visible = emitMap(
        b, getShape(sums), {.tiles = inputs.tiles, .rows = {starts, ends}},
        [&](MapScalars in) {
          Value sum = in[0], position = in[1], start = in[2], end = in[3];
          return b.select(
              b.bitAnd(b.atLeast(position, start), b.less(position, end)), sum,
              -kInfinity);
        });
    inputs.tiles = {emitReduce(b, mla::Reduction::Maximum, visible,
                               getShape(sums) / Coord(1, size))};
  }
  emitMap(b, getShape(inputs.tiles.front()), inputs, [&](MapScalars in) {
    ValueRange ofRow = ValueRange(in.elements).take_back(inputs.rows.size());
    Value start = ofRow[0], end = ofRow[1], place = ofRow[2];
    Value score =
        size > 1 ? in[0] : b.select(b.atLeast(in[1], 0), in[0], -kInfinity);
    Value key = b.add(getFirst(), b.mul(in.coordinates[1], size));
    b.when(
        b.bitAnd(b.atLeast(key, scores.startGroup(start)), b.less(key, end)),
        [&] { scores.storeGroup(score, place, scores.getColumn(key, start)); });
    return score;
  });
}

void ScoresItem::emitScoresByHead(Value tile) {
  int64_t size = scores.output.getBlockSize();
  Value ends =
      mapQueries(tile, [&](Value query, Value) { return getEnd(query); });
  Value places = mapQueries(tile, [&](Value query, Value row) {
    return scores.findRow(sequence.request, query, rows.varying.back()(row));
  });
  Value maxima = checkShortQueries(
      emitReduce(b, mla::Reduction::Maximum,
                 emitMask(tile, /*starts=*/nullptr, ends, -kInfinity),
                 {rows.size, tokens / size}));
  enterStage(stage::kOutput);
  MapInputs inputs{.tiles = {maxima}, .rows = {ends, places}};
  emitMap(b, getShape(maxima), inputs, [&](MapScalars in) {
    Value max = in[0], end = in[1], place = in[2];
    Value key = b.add(getFirst(), b.mul(in.coordinates[1], size));
    b.when(b.less(key, end),
           [&] { scores.store(max, place, scores.getColumn(key, nullptr)); });
    return max;
  });
}

bool ScoresItem::emitKeyOp(Operation *inner) {
  if (auto sum = dyn_cast<mla::SumHeadsOp>(inner)) {
    emitHeadSums(sum);
    return true;
  }
  auto emit = dyn_cast<mla::EmitOp>(inner);
  if (!emit)
    return false;
  Value tile = getTile(emit.getValue());
  scores.output.isByHead ? emitScoresByHead(tile) : emitKeyScores(tile);
  return true;
}

void ScoresItem::emit() {
  emitPrologue();
  if (!scores.output.isByHead)
    openStages(stage::kWeights);
  emitLoop(b.sub(span.end, span.start),
           [&](Value number) { return emitKeys(number); });
  closeStages();
}

void emitScoresItem(const ScoreWork &work, const Item &item) {
  ScoresItem(work, item).emit();
}

} // namespace mlac
