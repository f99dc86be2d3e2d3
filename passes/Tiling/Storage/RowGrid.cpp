#include "passes/Tiling/Storage/RowGrid.h"

#include "passes/Support/Encode.h"
#include "passes/Tiling/Storage/Writer.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

Value RowGrid::countBlocks(Plan &plan) const {
  Emitter &host = plan.getEmitter();
  plan.requireCountable("tokens", tokenAxis);
  Value blocks = host.ceilDiv(plan.getSize(tokenAxis), tokens);
  if (headAxis) {
    plan.requireCountable("heads", *headAxis);
    blocks = host.mul(blocks, plan.getSize(*headAxis));
  }
  plan.requireAtMost(tokenAxis.tensor, blocks, "tiles of rows",
                     kMaxCount / pieces);
  return host.mul(blocks, pieces);
}

RowBlock::RowBlock(Emitter &b, const Scope &scope, const RowGrid &grid)
    : b(b), scope(scope), tokens(grid.tokens),
      tokenCount(b.toI32(scope.getSize(b, grid.tokenAxis))) {
  Value number = BlockIdOp::create(b);
  piece = b.rem(number, grid.pieces);
  number = b.div(number, grid.pieces);
  if (grid.headAxis) {
    Value heads = b.toI32(scope.getSize(b, *grid.headAxis));
    head = b.rem(number, heads);
    number = b.div(number, heads);
  }
  firstToken = b.mul(number, tokens);
}

Value readFloat(Emitter &b, Value tensor, Value token, Value head,
                Value column) {
  return b.convert(head ? emitLoad(b, tensor, {token, head, column})
                        : emitLoad(b, tensor, {token, column}),
                   b.getF32Type());
}

Value RowBlock::read(Value tensor, Value token, Value column) const {
  return readFloat(b, scope[tensor], b.add(firstToken, token), head, column);
}

Rows RowBlock::locate() const {
  Value rows = emitVector(b, tokens, [&](Value index) {
    Value token = b.add(firstToken, index);
    return b.select(b.less(token, tokenCount), token, -1);
  });
  Rows located{{b.index(0)}, rows, nullptr, 0};
  if (head)
    located.origin.push_back(b.toIndex(head));
  return located;
}

Rows RowBlock::locate(const mla::Cache &cache, Value slots) const {
  Value rowCount = scope.getSize(b, cache.getRowAxis());
  Value capacity = b.toI64(
      cache.paged ? b.mul(rowCount, scope.getSize(b, cache.getOuterAxis()))
                  : rowCount);
  Rows located = locate();
  Value valid =
      emitMap(b, tokens, {.tiles = {located.rows}}, [&](MapScalars in) {
        Value slot = b.toI64(emitLoad(b, scope[slots], in[0]));
        return b.select(
            b.bitAnd(b.atLeast(in[0], 0), b.inRange(slot, capacity)),
            b.toI32(slot), -1);
      });
  located.rows = valid;
  if (!cache.paged)
    return located;

  Value pageSize = b.max(b.toI32(rowCount), 1);
  located.rows = emitMap(b, tokens, {.tiles = {valid}}, [&](MapScalars in) {
    return b.select(b.atLeast(in[0], 0), b.rem(in[0], pageSize), -1);
  });
  located.outer = emitMap(b, tokens, {.tiles = {valid}}, [&](MapScalars in) {
    return b.div(in[0], pageSize);
  });
  located.origin.insert(located.origin.begin(), b.index(0));
  located.axis = 1;
  return located;
}

void RowBlock::encode(Value rows, Value factor, const mla::Cache &cache,
                      function_ref<Rows()> locate) const {
  auto readUnscaled = [&](Value token, Value column) {
    Value value = read(rows, token, column);
    return factor ? emitUnscaledSaturating(b, value, factor) : value;
  };
  Writer{b,      cache.getFormat(), readUnscaled,
         locate, scope[cache.rows], scope[cache.scales]}
      .emit(piece);
}

} // namespace mlac
