// The tiled form of `mla.reorder_scales`. A block moves one page of one head.

#include "passes/Tiling/Storage/TileStorage.h"

#include "passes/Support/Interleaving.h"
#include "passes/Support/Tiles.h"

using namespace mlir;
using namespace mlac::tile;
using mlac::mla::kInterleavedRows;

namespace mlac {

static void emitReorder(Emitter &b, const Scope &scope,
                        mla::ReorderScalesOp op) {
  Value plain = scope[op.getPlain()], mixed = scope[op.getInterleaved()];
  Value block = BlockIdOp::create(b);
  Value heads = b.toI32(b.createOrFold<memref::DimOp>(mixed, 2));
  Value page = b.div(block, heads), head = b.rem(block, heads);
  int64_t scales = op.getPlain().getType().getShape().back();
  int64_t padded = mla::getInterleavedBytes(scales) / kInterleavedRows;

  emitMap(b, {kInterleavedRows, padded}, {}, [&](MapScalars at) {
    Value row = at.coordinates[0], scale = at.coordinates[1];
    Value token = b.add(b.mul(page, kInterleavedRows), row);
    SmallVector<Value> inPlain{token, head, scale};
    if (op.isPaged())
      inPlain = {page, row, head, scale};
    SmallVector<Value> inMixed{
        page, b.i32(0), head,
        b.add(interleaveRow(b, row), interleaveScale(b, scale))};
    if (op.interleaves()) {
      emitStore(b, emitLoad(b, plain, inPlain), mixed, inMixed);
      return row;
    }
    Value count = b.toI32(b.createOrFold<memref::DimOp>(plain, 0));
    b.when(b.bitAnd(b.less(inPlain.front(), count), b.less(scale, scales)),
           [&] { emitStore(b, emitLoad(b, mixed, inMixed), plain, inPlain); });
    return row;
  });
}

void planStorage(Plan &plan, mla::ReorderScalesOp op) {
  Emitter &host = plan.getEmitter();
  plan.requireMatches(op.getAxisMatches());
  mla::Axis outerAxis{op.getSource(), "source", 0};
  mla::Axis headAxis = mla::Axis::fromEnd(op.getSource(), "source", 2);
  plan.requireCountable("pages or tokens", outerAxis);
  plan.requireCountable("heads", headAxis);

  Value outer = plan.getSize(outerAxis), heads = plan.getSize(headAxis);
  if (op.getTokens())
    outer = plan.getCount("tokens", op.getTokens(), 0, kMaxCount);
  else if (op.getType().getRank() == 3)
    outer = plan.getSize({op, "", 0});
  Value pages = op.isPaged() ? outer : host.ceilDiv(outer, kInterleavedRows);
  if (op.interleaves() && !op.isPaged() && !op.getType().isDynamicDim(0))
    pages = plan.getSize({op, "", 0});
  plan.addResult(op, op.getType().getRank() == 3
                         ? SmallVector<Value>{outer, heads}
                         : SmallVector<Value>{pages, nullptr, heads});
  if (!op->use_empty())
    plan.launch(
        "reorder", nullptr, host.mul(pages, heads),
        [&](Kernel &kernel) { emitReorder(kernel.b, kernel.scope, op); });
}

} // namespace mlac
