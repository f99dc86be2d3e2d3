#include "passes/Tiling/ScoreRanges.h"

#include "passes/Tiling/Keys.h"

#include <numeric>

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

SmallVector<Value> Scores::locate(Value request, Value query) const {
  if (reader.op.isBatched())
    return {request, query};
  return {query};
}

Value Scores::getNumber(Value request, Value query) const {
  Emitter &b = reader.b;
  return reader.op.isBatched() ? b.add(b.mul(request, reader.queries), query)
                               : query;
}

Range Scores::getChunk() const {
  Emitter &b = reader.b;
  Value first = chunk.getFirst(b);
  return {first, chunk.number
                     ? b.min(b.add(first, chunk.size), reader.allQueries)
                     : chunk.size};
}

Value Scores::loadBound(Value bounds, const Sequence &sequence,
                        Value query) const {
  return loadInteger(reader.b, reader.scope[bounds],
                     locate(sequence.request, query));
}

Range Scores::getRange(const Sequence &sequence, Value query) const {
  Emitter &b = reader.b;
  Keys view(sequence, /*tokens=*/1);
  if (reader.isIndexed)
    return {b.i32(0), b.select(sequence.owns(query),
                               b.min(view.getLength(), columns), 0)};
  auto load = [&](Value bounds) { return loadBound(bounds, sequence, query); };
  Value keys = view.getKeyCount();
  Value start =
      output.starts ? b.min(b.max(load(output.starts), 0), keys) : b.i32(0);
  Value end = b.min(keys, sequence.getEndKey(query, keys));
  if (output.ends)
    end = b.min(end, b.max(load(output.ends), 0));

  Value origin = output.isRelative ? start : b.i32(0);
  Value room = b.mul(b.min(columns, kMaxCount / output.getBlockSize()),
                     output.getBlockSize());
  end = b.add(b.min(b.sub(end, origin), room), origin);
  Value hasKeys = b.less(start, end);
  return {b.select(hasKeys, start, 0), b.select(hasKeys, end, 0)};
}

Value Scores::getColumn(Value position, Value start) const {
  Emitter &b = reader.b;
  return b.div(output.isRelative ? b.sub(position, start) : position,
               output.getBlockSize());
}

Range Scores::getColumns(Range keys) const {
  Value last = reader.b.add(keys.end, output.getBlockSize() - 1);
  return {getColumn(keys.start, keys.start), getColumn(last, keys.start)};
}

Value Scores::findRow(Value request, Value query, Value group) const {
  Emitter &b = reader.b;
  SmallVector<Value> at = locate(request, query);
  if (chunk.number)
    at = {b.sub(getNumber(request, query), chunk.getFirst(b))};
  at.push_back(group);
  auto layout = memref::ExtractStridedMetadataOp::create(b, chunk.scores);
  Value row = b.index(0);
  for (auto [index, stride] : llvm::zip(at, layout.getStrides()))
    row = b.add(row, b.mul(b.toIndex(index), stride));
  return b.toI64(row);
}

/// The row of `scores` that starts at `row`, and `column` as an index.
static std::pair<Value, Value> locateScore(Emitter &b, Value scores, Value row,
                                           Value column) {
  auto layout = memref::ExtractStridedMetadataOp::create(b, scores);
  Value flat = memref::ReinterpretCastOp::create(
      b, scores, getAsOpFoldResult(b.toIndex(row)),
      layout.getConstifiedMixedSizes().back(),
      layout.getConstifiedMixedStrides().back());
  return {flat, b.createOrFold<arith::IndexCastUIOp>(b.getIndexType(), column)};
}

void Scores::store(Value score, Value row, Value column) const {
  Emitter &b = reader.b;
  auto [flat, index] = locateScore(b, chunk.scores, row, column);
  emitStore(b, b.convert(score, getElementTypeOrSelf(flat)), flat, index);
}

void Scores::storeGroup(Value score, Value row, Value column) const {
  if (!isRaised())
    return store(score, row, column);
  Emitter &b = reader.b;
  auto [flat, index] = locateScore(b, chunk.scores, row, column);
  AtomicRMWOp::create(b, b.getF32Type(), LLVM::AtomicBinOp::fmaximum,
                      LLVM::AtomicOrdering::monotonic, score, flat, index);
}

int64_t Scores::getGroupSize() const {
  // Schedules that sum over heads divide a tile's keys among their warps, and
  // this is the fewest that an MMA gives one.
  constexpr int64_t kKeysInWarp = 8;
  if (output.isByHead)
    return output.getBlockSize();
  return output.isRelative ? 1 : std::gcd(output.getBlockSize(), kKeysInWarp);
}

namespace {

/// A block takes some queries, one group, and some of the columns.
struct Patch {
  /// Callers keep the scores of each head by query, so there threads differ in
  /// their query.
  static Patch of(const mla::ScoreOutput &output) {
    return output.isByHead ? Patch{128, 4} : Patch{4, 128};
  }
  int64_t getSpan() const { return columnsAtOnce * kTrips; }

  static constexpr int64_t kTrips = 32;
  int64_t queries, columnsAtOnce;
};

} // namespace

static void emitRanges(const Scores &scores, Value groups, Value spans) {
  const Reader &reader = scores.reader;
  Emitter &b = reader.b;
  const mla::ScoreOutput &output = scores.output;
  Patch patch = Patch::of(output);
  Value block = BlockIdOp::create(b);
  Value span = b.rem(block, spans), group = b.rem(b.div(block, spans), groups);
  Range chunk = scores.getChunk();
  Value first = b.add(chunk.start,
                      b.mul(b.div(block, b.mul(spans, groups)), patch.queries));

  // Queries past the chunk's end repeat its last.
  Value numbers = emitVector(b, patch.queries, [&](Value index) {
    return b.min(b.add(first, index), b.sub(chunk.end, 1));
  });
  Value writesLengths =
      b.bitAnd(b.equal(b.bitOr(span, group), 0), b.less(first, chunk.end));
  auto getBound = [&](bool isEnd) {
    return emitMap(b, patch.queries, {.tiles = {numbers}}, [&](MapScalars in) {
      Sequence sequence = Sequence::ofQuery(reader, in[0]);
      auto [start, length] =
          scores.getColumns(scores.getRange(sequence, sequence.firstQuery));
      if (!isEnd)
        return start;
      if (Value lengths = reader.scope[output.lengths])
        b.when(writesLengths, [&] {
          emitStore(b, length, lengths,
                    scores.locate(sequence.request, sequence.firstQuery));
        });
      return length;
    });
  };
  Value starts = getBound(false), ends = getBound(true);
  if (!scores.cleans())
    return;

  Value rows =
      emitMap(b, patch.queries, {.tiles = {numbers}}, [&](MapScalars in) {
        Sequence sequence = Sequence::ofQuery(reader, in[0]);
        return scores.findRow(sequence.request, sequence.firstQuery, group);
      });
  auto clean = [&](Value firstColumn, Emitter::State) {
    emitMap(b, {patch.queries, patch.columnsAtOnce},
            {.rows = {starts, ends, rows}}, [&](MapScalars in) {
              Value column = b.add(firstColumn, in.coordinates[1]);
              Value isCleaned = scores.isRaised()
                                    ? b.less(first, chunk.end)
                                    : b.bitOr(b.less(column, in[0]),
                                              b.atLeast(column, in[1]));
              b.when(b.bitAnd(isCleaned, b.less(column, scores.columns)),
                     [&] { scores.store(b.f32(-kInfinity), in[2], column); });
              return column;
            });
  };
  Value from = b.mul(span, patch.getSpan());
  b.loop(from, b.min(b.add(from, patch.getSpan()), scores.columns),
         patch.columnsAtOnce, {}, clean);
}

void launchRanges(Plan &plan, const Scores &scores) {
  Emitter &host = plan.getEmitter();
  const mla::ScoreOutput &output = scores.output;
  if (!scores.cleans() && !plan.getScope()[output.lengths])
    return;
  Patch patch = Patch::of(output);
  Value groups = host.i32(1), spans = groups;
  if (scores.cleans()) {
    groups = host.toI32(plan.getSize(mla::Axis::fromEnd(output.scores, "", 2)));
    spans = host.max(host.ceilDiv(scores.columns, patch.getSpan()), 1);
  }
  Value blocks =
      host.mul(host.toIndex(host.ceilDiv(scores.chunk.size, patch.queries)),
               host.mul(host.toIndex(groups), host.toIndex(spans)));
  plan.launch("ranges", nullptr, blocks, [&](Kernel &kernel) {
    Reader reader(kernel, scores.reader);
    emitRanges(scores.passTo(kernel, reader), kernel.receive(groups),
               kernel.receive(spans));
  });
}

} // namespace mlac
