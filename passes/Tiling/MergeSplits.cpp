#include "passes/Tiling/MergeSplits.h"

#include "passes/Tiling/Merge.h"
#include "passes/Tiling/Work.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// Of the granule that starts at `column`, or null.
static Value loadScales(Emitter &b, const Partials &partials, Value rows,
                        Value column) {
  if (!partials.scales)
    return nullptr;
  return emitMap(
      b, getShape(rows).row(), {.tiles = {rows}}, [&](MapScalars in) {
        return memref::LoadOp::create(
            b, partials.scales,
            ValueRange{b.toIndex(in[0]), b.div(column, mla::kWidthGranule)});
      });
}

/// Merges tile `tile` of the unit in row `entry` of the table of splits, if
/// any.
static void mergeUnit(Reader reader, const Partials &partials, MergeShape shape,
                      const SplitSizes &sizes, Value entry, Value tile) {
  Emitter &b = reader.b;
  const Scope &scope = reader.scope;
  auto getField = [&](SplitField field) -> Value {
    return memref::LoadOp::create(b, partials.splits,
                                  ValueRange{b.toIndex(entry), b.index(field)});
  };
  Value count = getField(Parts), team = getField(FirstTeam),
        unitRows = sizes.unitRows;
  if (reader.isRagged())
    reader.unpaddedRequests = getField(UnpaddedRequests);
  Sequence sequence(reader, getField(SequenceNumber));
  auto op = cast<mla::AttentionOp>(reader.op);
  Results results = Results::of(op);
  int64_t columnTiles = op.getValueWidth() / shape.columns;
  Value column = b.toIndex(b.mul(b.rem(tile, columnTiles), shape.columns));
  Value rowInUnit = b.mul(b.div(tile, columnTiles), shape.rows);
  Value firstRow = b.add(getField(FirstRow), rowInUnit);
  Value validRows =
      b.min(b.sub(sequence.rows, firstRow), b.sub(unitRows, rowInUnit));

  // Parts and rows past the end repeat the last, so that no load is guarded.
  auto load = [&](Value number) {
    Value part = b.min(number, b.sub(count, 1));
    part = b.select(b.equal(number, 0), sizes.teams, part);
    Value rows = emitVector(b, shape.rows, [&](Value index) {
      Value row = b.add(rowInUnit, b.min(index, b.sub(validRows, 1)));
      return b.max(
          b.add(b.mul(part, unitRows), b.add(b.mul(team, unitRows), row)), 0);
    });
    auto loadField = [&](Partials::Field field) {
      return emitMap(b, shape.rows, {.tiles = {rows}}, [&](MapScalars in) {
        Value stored = memref::LoadOp::create(
            b, partials.softmaxes,
            ValueRange{b.toIndex(in[0]), b.index(field)});
        return field == Partials::Max
                   ? b.select(b.less(number, count), stored, -kInfinity)
                   : stored;
      });
    };
    return Part{loadField(Partials::Max), loadField(Partials::Sum),
                Rows{{b.index(0)}, rows, nullptr, 0}.gather(
                    b, partials.sums, column, shape.columns),
                results.hasPeak() ? loadField(Partials::Peak) : Value(),
                loadScales(b, partials, rows, column)};
  };
  b.when(b.less(b.i32(0), b.min(count, validRows)), [&] {
    Value sinks = results.loadSinks(b, scope, shape.rows, [&](Value index) {
      return sequence.getHead(b.add(firstRow, index));
    });
    Part merged = emitMerge(b, shape, count, results.hasPeak(), load);
    sequence.rows = b.add(firstRow, validRows);
    auto getRows = [&] { return sequence.locate(firstRow, shape.rows); };
    writeOut(b, scope, results, merged, sinks, getRows, column);
    b.when(b.equal(column, 0), [&] {
      results.writeLse(b, scope, merged.max, merged.sum, getRows);
      results.writeMaxLogits(b, scope, merged.peak, merged.sum, getRows);
    });
  });
}

void launchMerge(Plan &plan, const Reader &reader, const Partials &partials,
                 const SplitSizes &sizes) {
  Emitter &host = plan.getEmitter();
  int64_t width = cast<mla::AttentionOp>(reader.op).getValueWidth();
  auto launch = [&](bool isDeep, Value candidates) {
    MergeShape shape = partials.scales ? MergeShape::getScaled(isDeep)
                       : isDeep ? MergeShape::getDeep()
                                : MergeShape::getWide(width, plan.getTarget());
    Value tiles = host.mul(host.ceilDiv(sizes.unitRows, shape.rows),
                           width / shape.columns);
    auto emitBody = [&](Kernel &kernel) {
      Emitter &b = kernel.b;
      Partials own = partials.passTo(kernel);
      Value block = BlockIdOp::create(b), count = kernel.receive(tiles);
      mergeUnit(Reader(kernel, reader), own, shape,
                {kernel.receive(sizes.teams), kernel.receive(sizes.unitRows)},
                b.div(block, count), b.rem(block, count));
    };
    plan.launch(isDeep ? "combine (few rows)" : "combine", nullptr,
                host.toIndex(host.mul(candidates, tiles)), emitBody);
  };
  Value areFew = host.less(host.i32(0), sizes.fewUnits);
  if (!plan.getTarget().asGpu())
    return launch(/*isDeep=*/false,
                  host.select(areFew, sizes.fewUnits, sizes.teams));
  launch(/*isDeep=*/true, sizes.fewUnits);
  launch(/*isDeep=*/false, host.select(areFew, host.i32(0), sizes.teams));
}

} // namespace mlac
