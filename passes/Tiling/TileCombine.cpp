// The tiled form of `mla.combine`: an online softmax over parts instead of
// keys. A block merges one small tile, and loads several parts of it at once.

#include "passes/Tiling/TileCombine.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "passes/Tiling/Work.h"
#include "llvm/Support/FormatVariadic.h"

#include <numbers>

using namespace mlir;
using namespace mlac::tile;
using std::numbers::log2e;

namespace mlac {
namespace {

struct MergeShape {
  int64_t rows, columns, partsAtOnce;

  /// Whole rows, for a few parts of each of many rows. Only a GPU needs to be
  /// told to overlap loads.
  static MergeShape getWide(int64_t width, const Target &target) {
    return {4, width, target.asGpu() ? 4 : 1};
  }
  /// For many parts of a few rows, which must spread over the whole chip.
  static MergeShape getDeep() { return {8, mla::kWidthGranule, 16}; }
};

/// Some keys' softmax, as vectors, and their weighted sum of values, as a tile.
struct Part {
  Value max, sum, values;
  /// If not null, their largest score.
  Value peak;
};

} // namespace

/// Merges `count` parts. `load` gives part `number`, or an empty one if that is
/// past them.
static Part emitMerge(Emitter &b, MergeShape shape, Value count, bool hasPeak,
                      function_ref<Part(Value number)> load) {
  auto perRow = [&](ArrayRef<Value> inputs,
                    function_ref<Value(MapScalars)> body) {
    return emitMap(b, shape.rows, {.tiles = llvm::to_vector<2>(inputs)}, body);
  };
  auto emitBody = [&](OpBuilder &, Location, Value first, ValueRange carried) {
    SmallVector<Part> parts{{carried[0], carried[1], carried[2]}};
    for (int64_t index : llvm::seq(shape.partsAtOnce))
      parts.push_back(load(b.add(first, index)));
    auto takeLargest = [&](Value first, Value Part::*field) {
      for (const Part &part : llvm::drop_begin(parts))
        first = perRow({first, part.*field},
                       [&](MapScalars in) { return b.max(in[0], in[1]); });
      return first;
    };
    Value max = takeLargest(carried[0], &Part::max);

    Value sum = emitFill(b, shape.rows, 0);
    Value values = emitFill(b, {shape.rows, shape.columns}, 0);
    auto addWeighted = [&](MapScalars in) {
      return math::FmaOp::create(b, b.convert(in[1], b.getF32Type()), in[2],
                                 in[0]);
    };
    for (const Part &part : parts) {
      // Subtracting -inf from -inf would give NaN.
      Value weight = perRow({part.max, max}, [&](MapScalars in) {
        Value shift = b.max(in[1], std::numeric_limits<float>::lowest());
        return math::Exp2Op::create(b, b.sub(in[0], shift));
      });
      sum = perRow({sum, part.sum, weight}, addWeighted);
      values = emitMap(b, getShape(values),
                       {.tiles = {values, part.values}, .rows = {weight}},
                       addWeighted);
    }
    SmallVector<Value> next{max, sum, values};
    if (hasPeak)
      next.push_back(takeLargest(carried.back(), &Part::peak));
    scf::YieldOp::create(b, next);
  };
  SmallVector<Value> initial{emitFill(b, shape.rows, -kInfinity),
                             emitFill(b, shape.rows, 0),
                             emitFill(b, {shape.rows, shape.columns}, 0)};
  if (hasPeak)
    initial.push_back(emitFill(b, shape.rows, -kInfinity));
  Value zero = b.i32(0), step = b.i32(shape.partsAtOnce);
  auto loop = scf::ForOp::create(b, zero, count, step, initial, emitBody);
  return {loop.getResult(0), loop.getResult(1), loop.getResult(2),
          hasPeak ? loop.getResult(3) : Value()};
}

static void writeOut(Emitter &b, const Scope &scope, const Results &results,
                     const Part &merged, Value sinks, Results::RowsFn getRows,
                     Value column) {
  Value factor = emitMap(
      b, getShape(sinks).row(), {.tiles = {merged.max, merged.sum, sinks}},
      [&](MapScalars in) { return results.getFactor(b, in[0], in[1], in[2]); });
  Value values = emitMap(b, getShape(merged.values),
                         {.tiles = {merged.values}, .rows = {factor}},
                         [&](MapScalars in) { return b.mul(in[0], in[1]); });
  results.writeOut(b, scope, values, getRows, column);
}

//===- Parts from the caller ----------------------------------------------===//

/// The largest of `maxima`, in base 2, for the rows of `heads`.
static Value mergeMaxima(Emitter &b, Value maxima, Value count,
                         ArrayRef<Value> query, Value heads) {
  int64_t rows = getShape(heads).row();
  Value zero = b.i32(0), one = b.i32(1),
        initial = emitFill(b, rows, -kInfinity);
  auto emitBody = [&](OpBuilder &, Location, Value part, ValueRange max) {
    scf::YieldOp::create(
        b, emitMap(b, rows, {.tiles = {max[0], heads}}, [&](MapScalars in) {
          SmallVector<Value> at{part};
          llvm::append_range(at, query);
          at.push_back(in[1]);
          return b.max(in[0], b.mul(emitLoad(b, maxima, at), log2e));
        }));
  };
  return scf::ForOp::create(b, zero, count, one, initial, emitBody)
      .getResult(0);
}

static void emitCombine(Emitter &b, const Scope &scope, mla::CombineOp op,
                        MergeShape shape) {
  auto getSize = [&](int64_t distance) {
    return b.toI32(
        scope.getSize(b, mla::Axis::fromEnd(op.getOuts(), "", distance)));
  };
  Value block = BlockIdOp::create(b);
  Value tiles = b.ceilDiv(getSize(2), shape.rows);
  Value firstHead = b.mul(b.rem(block, tiles), shape.rows);
  Value number = b.div(block, tiles);
  SmallVector<Value> query{b.toIndex(number)};
  if (op.getOuts().getType().getRank() == 5)
    query = {b.toIndex(b.div(number, getSize(3))),
             b.toIndex(b.rem(number, getSize(3)))};
  Value heads = emitVector(b, shape.rows, [&](Value index) {
    Value head = b.add(firstHead, index);
    return b.select(b.less(head, getSize(2)), head, -1);
  });
  auto locate = [&](ValueRange part, Value rows) {
    SmallVector<Value> origin(part);
    origin.append(query);
    origin.push_back(b.index(0));
    return Rows{origin, rows, nullptr, int64_t(origin.size()) - 1};
  };

  Value count = b.toI32(scope.getSize(b, op.getPartAxis()));
  Part merged =
      emitMerge(b, shape, count, /*hasPeak=*/false, [&](Value number) {
        Value part = b.toIndex(number);
        Value max =
            emitMap(b, shape.rows, {.tiles = {heads}}, [&](MapScalars in) {
              SmallVector<Value> at = locate(part, heads).origin;
              at.back() = in[0];
              Value lse = emitLoad(b, scope[op.getLses()], at);
              Value isEmpty =
                  b.bitOr(b.equal(lse, kInfinity), b.atLeast(number, count));
              return b.select(isEmpty, b.f32(-kInfinity), b.mul(lse, log2e));
            });
        // What an empty part's output holds is never read.
        Value rows =
            emitMap(b, shape.rows, {.tiles = {max, heads}}, [&](MapScalars in) {
              return b.select(b.equal(in[0], -kInfinity), b.i32(-1), in[1]);
            });
        return Part{
            max, emitFill(b, shape.rows, 1),
            locate(part, rows)
                .gather(b, scope[op.getOuts()], b.index(0), shape.columns)};
      });

  Results results(op);
  auto getRows = [&] { return locate({}, heads); };
  Value sinks = results.loadSinks(b, scope, shape.rows, [&](Value index) {
    return b.add(firstHead, index);
  });
  writeOut(b, scope, results, merged, sinks, getRows, b.index(0));
  results.writeLse(b, scope, merged.max, merged.sum, getRows);
  if (scope[op.getMaxLogits()])
    results.writeMaxLogits(
        b, scope, mergeMaxima(b, scope[op.getMaxima()], count, query, heads),
        getRows);
}

void planCombine(Plan &plan, mla::CombineOp op) {
  Emitter &host = plan.getEmitter();
  plan.requireMatches(op.getAxisMatches());
  plan.requireCountable("parts", op.getPartAxis());
  plan.requireCountable("heads", op.getHeadAxis());
  for (Value result : op.getResults())
    plan.addOutput(result, {op.getOuts(), "outs", 1});

  MergeShape shape = MergeShape::getWide(op.getValueWidth(), plan.getTarget());
  Value blocks = host.ceilDiv(plan.getSize(op.getHeadAxis()), shape.rows);
  for (int64_t axis = 1; axis < op.getHeadAxis().index; ++axis)
    blocks = host.mul(blocks, plan.getSize({op.getOuts(), "outs", axis}));
  plan.require(host.atLeast(host.index(kMaxCount), blocks),
               llvm::formatv("'{0}' makes {{0} tiles of heads, but the limit "
                             "is {1}",
                             plan.getName(op.getOuts()), kMaxCount),
               blocks);
  plan.launch("combine", nullptr, blocks, [&](Kernel &kernel) {
    emitCombine(kernel.b, kernel.scope, op, shape);
  });
}

//===- Parts from split rows ----------------------------------------------===//

/// Merges tile `tile` of the unit in row `entry` of the table of splits, if
/// any.
static void mergeUnit(const Reader &reader, const Partials &partials,
                      MergeShape shape, const SplitSizes &sizes, Value entry,
                      Value tile) {
  Emitter &b = reader.b;
  const Scope &scope = reader.scope;
  auto getField = [&](SplitField field) -> Value {
    return memref::LoadOp::create(b, partials.splits,
                                  ValueRange{b.toIndex(entry), b.index(field)});
  };
  Value count = getField(Parts), team = getField(FirstTeam),
        unitRows = sizes.unitRows;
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
                results.hasPeak() ? loadField(Partials::Peak) : Value()};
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
      results.writeMaxLogits(b, scope, merged.peak, getRows);
    });
  });
}

void launchMerge(Plan &plan, const Reader &reader, const Partials &partials,
                 const SplitSizes &sizes) {
  Emitter &host = plan.getEmitter();
  int64_t width = cast<mla::AttentionOp>(reader.op).getValueWidth();
  auto launch = [&](bool isDeep, Value candidates) {
    MergeShape shape = isDeep ? MergeShape::getDeep()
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
