// The tiled form of `mla.quantize`.

#include "passes/Support/Encode.h"
#include "passes/Tiling/Keys.h"
#include "passes/Tiling/Storage/RowGrid.h"
#include "passes/Tiling/Storage/TileStorage.h"
#include "passes/Tiling/Storage/Writer.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// The blocks that look for a tensor's largest magnitude, and their rows.
constexpr int64_t kSearchBlocks = 256, kSearchRows = 4;

/// Writes the first `count` of `vector` to `tensor`, from `first` on.
static void writeElements(Emitter &b, Value vector, int64_t count, Value tensor,
                          Value first) {
  Value rows = emitVector(b, getShape(vector).row(), [&](Value index) {
    return b.select(b.less(index, count), index, -1);
  });
  Rows{{b.toIndex(first)}, rows, nullptr, 0}.scatter(b, vector, tensor);
}

/// Leaves the largest magnitude of some of the rows in each of `maxima`.
static void emitSearch(Emitter &b, const Scope &scope, const RowGrid &grid,
                       Value rows, Value maxima) {
  Value heads =
      b.toI32(grid.headAxis ? scope.getSize(b, *grid.headAxis) : b.index(1));
  Value count = b.mul(b.toI32(scope.getSize(b, grid.tokenAxis)), heads);
  Coord shape(kSearchRows, cast<ShapedType>(rows.getType()).getShape().back());
  auto emitBody = [&](Value first, Emitter::State max) {
    max[0] = emitMap(b, shape, {.tiles = {max[0]}}, [&](MapScalars in) {
      Value row = b.add(first, in.coordinates[0]);
      Value value = readFloat(b, scope[rows], b.div(row, heads),
                              grid.headAxis ? b.rem(row, heads) : nullptr,
                              in.coordinates[1]);
      return b.max(in[0], emitMagnitude(b, value));
    });
  };
  Value first = b.mul(BlockIdOp::create(b), kSearchRows);
  Value step = b.mul(BlockCountOp::create(b), kSearchRows);
  Value zeros = emitFill(b, shape, 0);
  Value largest = b.loop(first, count, step, zeros, emitBody).front();
  writeElements(b, emitRowMax(b, largest), kSearchRows, maxima, first);
}

/// Returns a tensor that will hold the op's `tensor_scale`.
static Value planTensorScale(Plan &plan, mla::QuantizeOp op,
                             const RowGrid &grid) {
  Emitter &host = plan.getEmitter();
  Value rows = plan.getSize(grid.tokenAxis);
  if (grid.headAxis)
    rows = host.mul(rows, plan.getSize(*grid.headAxis));
  plan.requireAtMost(op.getRows(), rows, "rows");
  Value blocks = host.min(host.ceilDiv(rows, kSearchRows), kSearchBlocks);
  Value maxima =
      plan.addWorkspace(host.mul(blocks, kSearchRows), host.getF32Type());
  plan.launch("amax", nullptr, blocks, [&](Kernel &kernel) {
    emitSearch(kernel.b, kernel.scope, grid, op.getRows(),
               kernel.receive(maxima));
  });

  Value factor = plan.getScope()[op.getTensorScale()]
                     ? plan.getScope()[op.getTensorScale()]
                     : plan.addWorkspace(host.index(1), host.getF32Type());
  double max = op.getStorage().getFormat().getSegments().front().getLimit();
  auto emitBody = [&](Kernel &kernel) {
    Emitter &b = kernel.b;
    // The rows are all alike, since a single one would span warps.
    Value all = emitMap(
        b, {kSearchRows, kSearchBlocks * kSearchRows}, {}, [&](MapScalars at) {
          return emitLoad(b, kernel.receive(maxima), at.coordinates[1]);
        });
    Value scale = emitMap(b, kSearchRows, {.tiles = {emitRowMax(b, all)}},
                          [&](MapScalars in) {
                            return arith::DivFOp::create(b, in[0], b.f32(max));
                          });
    writeElements(b, scale, 1, kernel.receive(factor), b.i32(0));
  };
  plan.launch("tensor scale", nullptr, host.index(1), emitBody);
  return factor;
}

void planStorage(Plan &plan, mla::QuantizeOp op) {
  mla::Cache cache = op.getStorage();
  Pieces pieces(cache.getFormat());
  RowGrid grid{{op.getRows(), "rows", 0}, {}, pieces.tokens, pieces.count};
  if (op.getRows().getType().getRank() == 3)
    grid.headAxis = {op.getRows(), "rows", 1};
  plan.requireMatches(op.getAxisMatches());
  Value blocks = grid.countBlocks(plan);
  for (Value result : op.getResults())
    plan.addOutput(result, grid.tokenAxis);

  Value factor =
      op.getTensorScale() ? planTensorScale(plan, op, grid) : nullptr;
  if (!plan.getScope()[cache.rows] && !plan.getScope()[cache.scales])
    return;
  plan.launch("quantize", nullptr, blocks, [&](Kernel &kernel) {
    RowBlock block(kernel.b, kernel.scope, grid);
    block.encode(op.getRows(), loadScale(kernel.b, kernel.receive(factor)),
                 cache, [&] { return block.locate(); });
  });
}

} // namespace mlac
