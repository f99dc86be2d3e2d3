// The tiled form of `mla.combine`, for parts that the caller brings.

#include "passes/Tiling/TileCombine.h"

#include "passes/Tiling/Merge.h"

#include <numbers>

using namespace mlir;
using namespace mlac::tile;
using std::numbers::log2e;

namespace mlac {

/// The largest of `maxima`, in base 2, for the rows of `heads`.
static Value mergeMaxima(Emitter &b, Value maxima, Value count,
                         ArrayRef<Value> query, Value heads) {
  int64_t rows = getShape(heads).row();
  auto emitBody = [&](Value part, Emitter::State max) {
    max[0] = emitMap(b, rows, {.tiles = {max[0], heads}}, [&](MapScalars in) {
      SmallVector<Value> at{part};
      llvm::append_range(at, query);
      at.push_back(in[1]);
      return b.max(in[0], b.mul(emitLoad(b, maxima, at), log2e));
    });
  };
  Value initial = emitFill(b, rows, -kInfinity);
  return b.loop(b.i32(0), count, 1, initial, emitBody).front();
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
        merged.sum, getRows);
}

void planCombine(Plan &plan, mla::CombineOp op) {
  Emitter &host = plan.getEmitter();
  plan.requireMatches(op.getAxisMatches());
  plan.requireCountable("parts", op.getPartAxis());
  plan.requireCountable("heads", op.getHeadAxis());
  if (op->use_empty())
    return;
  for (Value result : op.getResults())
    plan.addOutput(result, {op.getOuts(), "outs", 1});

  MergeShape shape = MergeShape::getWide(op.getValueWidth(), plan.getTarget());
  Value blocks = host.ceilDiv(plan.getSize(op.getHeadAxis()), shape.rows);
  for (int64_t axis = 1; axis < op.getHeadAxis().index; ++axis)
    blocks = host.mul(blocks, plan.getSize({op.getOuts(), "outs", axis}));
  plan.requireAtMost(op.getOuts(), blocks, "tiles of heads");
  plan.launch("combine", nullptr, blocks, [&](Kernel &kernel) {
    emitCombine(kernel.b, kernel.scope, op, shape);
  });
}

} // namespace mlac
