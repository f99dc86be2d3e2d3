// The tiled forms of `mla.store_kv` and `mla.load_kv`.

#include "passes/Tiling/Storage/TileStorage.h"

#include "passes/Tiling/Keys.h"
#include "passes/Tiling/Storage/RowGrid.h"
#include "passes/Tiling/Storage/Writer.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

void planStorage(Plan &plan, mla::StoreKVOp op) {
  mla::Cache cache = op.getStorage();
  plan.requireCache(cache);
  plan.requireMatches(op.getAxisMatches());
  Pieces pieces(cache.getFormat());
  RowGrid grid{op.getSlotAxis(), cache.getKVHeadAxis(), pieces.tokens,
               pieces.count};
  plan.launch("store", nullptr, grid.countBlocks(plan), [&](Kernel &kernel) {
    // A slot may be named twice.
    kernel.getOp()->setAttr(TileDialect::kCollidingStoresAttr,
                            kernel.b.getUnitAttr());
    RowBlock block(kernel.b, kernel.scope, grid);
    block.encode(op.getRows(),
                 loadScale(kernel.b, kernel.scope[op.getTensorScale()]), cache,
                 [&] { return block.locate(cache, op.getSlots()); });
  });
}

void planStorage(Plan &plan, mla::LoadKVOp op) {
  constexpr int64_t kTokens = 8;
  mla::Cache cache = op.getStorage();
  plan.requireCache(cache);
  plan.requireMatches(op.getAxisMatches());
  if (op->use_empty())
    return;
  plan.addOutput(op, {op.getSlotAxis(), cache.getKVHeadAxis()});
  RowGrid grid{op.getSlotAxis(), cache.getKVHeadAxis(), kTokens, 1};
  auto emitBody = [&](Kernel &kernel) {
    Emitter &b = kernel.b;
    const Scope &scope = kernel.scope;
    RowBlock block(b, scope, grid);
    Type element = op.getType().getElementType();
    Value factor = loadScale(b, scope[op.getTensorScale()]);
    Value values = block.locate(cache, op.getSlots())
                       .decode(b, scope[cache.rows], scope[cache.scales],
                               cache.getFormat(), element, factor);
    block.locate().scatter(b, values, scope[op], b.index(0),
                           cache.getFormat().getWidth());
  };
  plan.launch("load", nullptr, grid.countBlocks(plan), emitBody);
}

} // namespace mlac
