// `mla.topk`. A block selects from a row or, if rows are few and long, from one
// part of it. A second launch then selects from what the parts chose, so no
// block ever waits for another.

#include "passes/Tiling/TopK/TileTopK.h"

#include "passes/Support/Tiles.h"
#include "passes/Tiling/Keys.h"
#include "passes/Tiling/ScoreRanges.h"
#include "passes/Tiling/TopK/Selection.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

constexpr int64_t kMaxRowParts = 32;
/// Shorter rows are not worth a second launch, nor shorter parts a block.
constexpr int64_t kMinSplitLength = 40'000, kMinPartLength = 8'000;
constexpr int32_t kHiddenKey = kLeastKey, kNaNKey = kHiddenKey + 1;
static_assert(kNaNKey < kLeastOrdinaryKey);

/// A power of two up to `most`, such that there are about as many scores in a
/// part as the parts choose together. All are indices.
static Value countParts(Emitter &b, Value length, Value k, Value most) {
  Value parts = b.index(1);
  for (int64_t count = 2; count <= kMaxRowParts; count *= 2) {
    Value least = b.max(b.mul(k, count * count),
                        std::max(count * kMinPartLength, kMinSplitLength));
    parts = b.select(b.bitAnd(b.atLeast(most, count), b.atLeast(length, least)),
                     b.index(count), parts);
  }
  return parts;
}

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

/// The indices of row `number` of `tensor`, whose last axis has the columns.
static SmallVector<Value> locateRow(Emitter &b, Value tensor, Value number) {
  SmallVector<Value> indices(cast<ShapedType>(tensor.getType()).getRank() - 1);
  for (size_t axis = indices.size() - 1; axis > 0; --axis) {
    Value size = b.toI32(b.createOrFold<memref::DimOp>(tensor, axis));
    indices[axis] = b.toIndex(b.rem(number, size));
    number = b.div(number, size);
  }
  indices.front() = b.toIndex(number);
  return indices;
}

namespace {

/// One row, in a kernel. Its numbers are i32.
class Row {
public:
  /// `number` counts all the op's rows, and `inChunk` those of `scores`.
  /// `source` is the op that computes them, if there is one.
  Row(Emitter &b, const Scope &scope, mla::TopKOp op, Value scores,
      Value number, Value inChunk, const Scores *source);

  /// Finds where `first` and `last` count from. It must come before any key.
  void findEnds(const Threads &threads);
  Value getKey(Value position) const {
    Value score = getScore(position);
    return b.select(isForced(position, score), b.i32(INT32_MAX),
                    toKey(b, score, op.getKeepHidden()));
  }
  /// As `Entries` defines it.
  Value reaches(Value position, Value low) const {
    Value score = getScore(position);
    return b.bitOr(b.atLeast(score, toScore(b, low, op.getKeepHidden())),
                   isForced(position, score));
  }
  /// Writes the first `count` of `positions`, and then -1.
  void write(const Threads &threads, Value count,
             function_ref<Value(Value)> getPosition) const;

  Value k, length;

private:
  Value getScore(Value position) const;
  Value isVisible(Value score) const {
    return op.getKeepHidden() ? b.constant(b.getI1Type(), 1)
                              : b.equal(b.equal(score, -kInfinity), 0);
  }
  /// The hidden positions at the window's start, or else at its end.
  Value countHidden(const Threads &threads, bool atStart) const;
  Value isForced(Value position, Value score) const;
  /// From a tensor with some leading axes of the rows, and then `rest`.
  Value loadOwn(Value tensor, ValueRange rest = {}) const;
  Value mapThroughTable(Value position) const;
  /// What the op gives for a position.
  Value getIndex(Value position) const;

  Emitter &b;
  const Scope &scope;
  mutable mla::TopKOp op;
  /// Positions count from column `start`, and the op's from `windowStart`.
  /// Those between are outside the query's range.
  Value scores, indices, start, windowStart;
  /// In a chain: the row's query, and the key of column 0.
  std::optional<Sequence> query;
  Value firstKey;
  /// Null unless the op has `first`, or `last`.
  Value firstVisible, visibleEnd;
  SmallVector<Value> inScores, inIndices;
};

/// What the parts of each row chose: `[rows, parts * k]`.
struct Choices {
  Value keys, positions;
};

/// What both launches know.
struct TopK {
  mla::TopKOp op;
  Chunk chunk;
  /// The op's rows and the chunk's, and the most parts that one may have.
  Value rows, chunkRows, parts;
  Choices choices;
  /// In a chain, the plan's reader of the keys.
  const Reader *scorer;

  TopK passTo(Kernel &kernel) const {
    return {op,
            chunk.passTo(kernel),
            kernel.receive(rows),
            kernel.receive(chunkRows),
            kernel.receive(parts),
            {kernel.receive(choices.keys), kernel.receive(choices.positions)},
            scorer};
  }
  /// Emits `body` for the chunk's row `inChunk` and its number of parts, if the
  /// op has that row.
  void withRow(Kernel &kernel, Value inChunk,
               function_ref<void(Row &, Value)> body) const;
};

} // namespace

Row::Row(Emitter &b, const Scope &scope, mla::TopKOp op, Value scores,
         Value number, Value inChunk, const Scores *source)
    : b(b), scope(scope), op(op), scores(scores), indices(scope[op]),
      inScores(locateRow(b, scores, inChunk)),
      inIndices(locateRow(b, indices, number)) {
  k = b.toI32(b.createOrFold<memref::DimOp>(indices, inIndices.size()));
  Value columns =
      b.toI32(b.createOrFold<memref::DimOp>(scores, inScores.size()));
  Range scored{b.i32(0), columns};
  if (source) {
    Value groups =
        b.toI32(b.createOrFold<memref::DimOp>(indices, inIndices.size() - 1));
    query.emplace(Sequence::ofQuery(source->reader, b.div(number, groups)));
    Range keys = source->getRange(*query, query->firstQuery);
    scored = source->getColumns(keys);
    firstKey = source->output.isRelative ? keys.start : b.i32(0);
  }
  windowStart = op.getStarts()
                    ? b.min(b.max(loadOwn(op.getStarts()), 0), columns)
                    : b.i32(0);
  length = b.sub(scored.end, windowStart);
  // The scores' own lengths end no sooner than their range.
  if (op.getLengths() && !(source && op.getLengths() == source->output.lengths))
    length = b.min(b.max(loadOwn(op.getLengths()), 0), length);
  start = windowStart;
  if (source) {
    start = b.max(windowStart, scored.start);
    length = b.max(b.sub(length, b.sub(start, windowStart)), 0);
  }
}

Value Row::loadOwn(Value tensor, ValueRange rest) const {
  SmallVector<Value> at(ArrayRef(inIndices).take_front(
      cast<ShapedType>(tensor.getType()).getRank() - rest.size()));
  llvm::append_range(at, rest);
  return emitLoad(b, scope[tensor], at);
}

Value Row::getScore(Value position) const {
  SmallVector<Value> at = inScores;
  at.push_back(b.toIndex(b.add(start, position)));
  return b.convert(memref::LoadOp::create(b, scores, at), b.getF32Type());
}

Value Row::countHidden(const Threads &threads, bool atStart) const {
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

void Row::findEnds(const Threads &threads) {
  if (op.getFirst() > 0)
    firstVisible = countHidden(threads, /*atStart=*/true);
  if (op.getLast() > 0)
    visibleEnd = b.sub(length, countHidden(threads, /*atStart=*/false));
}

Value Row::isForced(Value position, Value score) const {
  Value forced = b.constant(b.getI1Type(), 0);
  if (firstVisible)
    forced = b.less(b.sub(position, firstVisible), op.getFirst());
  if (visibleEnd)
    forced =
        b.bitOr(b.atLeast(position, b.sub(visibleEnd, op.getLast())), forced);
  return b.bitAnd(isVisible(score), forced);
}

Value Row::mapThroughTable(Value position) const {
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

Value Row::getIndex(Value position) const {
  Value column = b.add(position, start);
  if (op.getSlots())
    return Keys(*query, /*tokens=*/1).findSlot(b.add(column, firstKey));
  return mapThroughTable(query ? b.sub(column, windowStart) : position);
}

void Row::write(const Threads &threads, Value count,
                function_ref<Value(Value)> getPosition) const {
  auto put = [&](Value place, Value index) {
    SmallVector<Value> at = inIndices;
    at.push_back(b.toIndex(place));
    memref::StoreOp::create(b, index, indices, at);
  };
  threads.load(
      count, [&](Value place) { return getIndex(getPosition(place)); }, put);
  threads.forEach(b.sub(k, count),
                  [&](Value spare) { put(b.add(count, spare), b.i32(-1)); });
}

void TopK::withRow(Kernel &kernel, Value inChunk,
                   function_ref<void(Row &, Value)> body) const {
  Emitter &b = kernel.b;
  Value number = chunk.number
                     ? b.add(b.mul(b.toI32(chunk.number), chunkRows), inChunk)
                     : inChunk;
  std::optional<Reader> reader;
  std::optional<Scores> source;
  if (scorer) {
    int64_t last = cast<ShapedType>(chunk.scores.getType()).getRank() - 1;
    source.emplace(Scores{
        reader.emplace(kernel, *scorer), *mla::ScoreOutput::of(scorer->op),
        chunk, b.toI32(b.createOrFold<memref::DimOp>(chunk.scores, last))});
  }
  b.when(b.less(number, rows), [&] {
    Row row(b, kernel.scope, op, chunk.scores, number, inChunk,
            source ? &*source : nullptr);
    auto count = [&] {
      return SmallVector{b.toI32(countParts(
          b, b.toIndex(row.length), b.toIndex(row.k), b.toIndex(parts)))};
    };
    body(row, b.choose(b.atLeast(parts, 2), count, parts).front());
  });
}

static void emitParts(Kernel &kernel, const Target &target, const TopK &top) {
  Emitter &b = kernel.b;
  Threads threads(b, target);
  Value block = BlockIdOp::create(b);
  Value inChunk = b.div(block, top.parts), part = b.rem(block, top.parts);
  auto select = [&](Row &row, Value parts) {
    row.findEnds(threads);
    Value size = b.ceilDiv(row.length, parts), first = b.mul(part, size);
    Value count = b.min(size, b.sub(row.length, first));
    Value wanted = b.min(row.k, count);
    auto getKey = [&](Value entry) { return row.getKey(b.add(first, entry)); };
    auto reaches = [&](Value entry, Value low) {
      return row.reaches(b.add(first, entry), low);
    };
    // A part keeps what is hidden, so that it has all k for the merge to read.
    Value isWhole = b.equal(parts, 1);
    auto [chosen, found] =
        emitSelection(threads, {count, getKey, reaches}, wanted,
                      b.select(isWhole, b.i32(kNaNKey), kHiddenKey));
    auto keep = [&](Value place, Value key) {
      SmallVector<Value> at{b.toIndex(inChunk),
                            b.toIndex(b.add(b.mul(part, row.k), place))};
      memref::StoreOp::create(b, key, top.choices.keys, at);
      memref::StoreOp::create(b, b.add(first, chosen.get(place)),
                              top.choices.positions, at);
    };
    b.branch(
        isWhole,
        [&] {
          row.write(threads, found,
                    [&](Value place) { return chosen.get(place); });
        },
        // Every part is longer than k.
        [&] {
          threads.load(
              row.k, [&](Value place) { return getKey(chosen.get(place)); },
              keep);
        });
  };
  top.withRow(kernel, inChunk, [&](Row &row, Value parts) {
    b.when(b.less(part, parts), [&] { select(row, parts); });
  });
}

static void emitMerge(Kernel &kernel, const Target &target, const TopK &top) {
  Emitter &b = kernel.b;
  Threads threads(b, target);
  Value inChunk = BlockIdOp::create(b);
  auto load = [&](Value tensor, Value entry) -> Value {
    return memref::LoadOp::create(
        b, tensor, ValueRange{b.toIndex(inChunk), b.toIndex(entry)});
  };
  top.withRow(kernel, inChunk, [&](const Row &row, Value parts) {
    b.when(b.atLeast(parts, 2), [&] {
      auto getKey = [&](Value entry) { return load(top.choices.keys, entry); };
      auto [chosen, found] = emitSelection(
          threads, {b.mul(parts, row.k), getKey}, row.k, b.i32(kNaNKey));
      row.write(threads, found, [&](Value place) {
        return load(top.choices.positions, chosen.get(place));
      });
    });
  });
}

/// Of the axes of `op`'s rows from `first` on, as an index.
static Value countRows(Plan &plan, mla::TopKOp op, int64_t first = 0) {
  Value rows = plan.getEmitter().index(1);
  for (int64_t axis : llvm::seq(first, op.getRowRank()))
    rows =
        plan.getEmitter().mul(plan.getSize({op.getScores(), "", axis}), rows);
  return rows;
}

void declareTopK(Plan &plan, mla::TopKOp op) {
  plan.requireMatches(op.getAxisMatches());
  plan.requireCountable("columns", op.getColumnAxis());
  Value rows = countRows(plan, op);
  plan.requireAtMost(op.getScores(), rows, "rows", kMaxCount / 2);
  if (op.getPageSize())
    plan.getCount("page_size", op.getPageSize(), 1, kMaxCount);

  SmallVector<Value> sizes;
  for (int64_t axis : llvm::seq(op.getRowRank()))
    sizes.push_back(plan.getSize({op.getScores(), "", axis}));
  if (op.getK())
    sizes.push_back(plan.getCount("k", op.getK(), 0, mla::kMaxTopK));
  plan.addResult(op, sizes);
}

void launchTopK(Plan &plan, mla::TopKOp op, const Chunk &chunk) {
  Emitter &host = plan.getEmitter();
  Value k = plan.getSize(mla::Axis::fromEnd(op, "", 1));
  Value rows = countRows(plan, op);
  Value chunkRows = chunk.number
                        ? host.mul(host.toIndex(chunk.size),
                                   countRows(plan, op, op.getRowRank() - 1))
                        : rows;
  Value parts =
      countParts(host, plan.getSize(op.getColumnAxis()), k,
                 host.div(ProcessorsOp::create(host), host.max(chunkRows, 1)));
  Value active = host.select(host.equal(k, 0), host.index(0), chunkRows);
  Value splitRows = host.select(host.equal(parts, 1), host.index(0), active);
  auto addChoices = [&] {
    return plan.addWorkspace({splitRows, host.mul(parts, k)},
                             host.getI32Type());
  };
  std::optional<Reader> scorer;
  if (auto source = mla::ScoreOutput::of(op.getScores().getDefiningOp()))
    scorer.emplace(host, plan.getScope(),
                   cast<mla::OnlineReduceOp>(source->op));
  TopK top{op,
           chunk,
           host.toI32(rows),
           host.toI32(chunkRows),
           host.toI32(parts),
           {addChoices(), addChoices()},
           scorer ? &*scorer : nullptr};
  plan.launch("top-k", nullptr, host.mul(active, parts), [&](Kernel &kernel) {
    emitParts(kernel, plan.getTarget(), top.passTo(kernel));
  });
  plan.launch("top-k (merge)", nullptr, splitRows, [&](Kernel &kernel) {
    emitMerge(kernel, plan.getTarget(), top.passTo(kernel));
  });
}

void planTopK(Plan &plan, mla::TopKOp op) {
  declareTopK(plan, op);
  if (!op->use_empty())
    launchTopK(plan, op, {.scores = plan.getScope()[op.getScores()]});
}

} // namespace mlac
