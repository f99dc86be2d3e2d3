// The tiled forms of `mla.store_kv`, `mla.load_kv` and `mla.quantize`.

#include "passes/Tiling/TileStorage.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "passes/Tiling/Encode.h"
#include "passes/Tiling/Keys.h"
#include "passes/Tiling/Writer.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {
namespace {

/// The rows of a `[tokens, heads?, width]` tensor, cut into blocks.
struct Grid {
  Value countBlocks(Plan &plan) const;

  mla::Axis tokenAxis;
  std::optional<mla::Axis> headAxis;
  int64_t tokens, pieces;
};

/// One block of a grid. Its numbers are i32.
struct Share {
  Share(Emitter &b, const Scope &scope, const Grid &grid);

  /// The f32 in a column of one of its rows of `tensor`; 0 past the last token.
  Value read(Value tensor, Value token, Value column) const;
  /// Its rows of a tensor that has the grid's axes.
  Rows locate() const;
  /// The rows of `cache` that its tokens' `slots` name.
  Rows locate(const mla::Cache &cache, Value slots) const;

  Emitter &b;
  const Scope &scope;
  int64_t tokens;
  Value firstToken, tokenCount, piece;
  /// Null if there is no such axis.
  Value head;
};

} // namespace

Value Grid::countBlocks(Plan &plan) const {
  Emitter &host = plan.getEmitter();
  plan.requireCountable("tokens", tokenAxis);
  Value blocks = host.ceilDiv(plan.getSize(tokenAxis), tokens);
  if (headAxis) {
    plan.requireCountable("heads", *headAxis);
    blocks = host.mul(blocks, plan.getSize(*headAxis));
  }
  plan.require(host.atLeast(host.index(kMaxCount / pieces), blocks),
               llvm::formatv("'{0}' makes {{0} tiles of rows, but the limit "
                             "is {1}",
                             plan.getName(tokenAxis.tensor),
                             kMaxCount / pieces),
               blocks);
  return host.mul(blocks, pieces);
}

Share::Share(Emitter &b, const Scope &scope, const Grid &grid)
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

/// `head` is null for a tensor without that axis.
static Value readFloat(Emitter &b, Value tensor, Value token, Value head,
                       Value column) {
  return b.convert(head ? emitLoad(b, tensor, {token, head, column})
                        : emitLoad(b, tensor, {token, column}),
                   b.getF32Type());
}

Value Share::read(Value tensor, Value token, Value column) const {
  return readFloat(b, scope[tensor], b.add(firstToken, token), head, column);
}

Rows Share::locate() const {
  Value rows = emitVector(b, tokens, [&](Value index) {
    Value token = b.add(firstToken, index);
    return b.select(b.less(token, tokenCount), token, -1);
  });
  Rows located{{b.index(0)}, rows, nullptr, 0};
  if (head)
    located.origin.push_back(b.toIndex(head));
  return located;
}

Rows Share::locate(const mla::Cache &cache, Value slots) const {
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

/// Encodes the share of `rows`, divided by `factor` unless that is null.
static void emitWriter(const Share &share, Value rows, Value factor,
                       const mla::Cache &cache, function_ref<Rows()> locate) {
  auto read = [&](Value token, Value column) {
    Value value = share.read(rows, token, column);
    return factor ? emitUnscaled(share.b, value, factor) : value;
  };
  Writer{share.b, cache.getFormat(),       read,
         locate,  share.scope[cache.rows], share.scope[cache.scales]}
      .emit(share.piece);
}

void planStorage(Plan &plan, mla::StoreKVOp op) {
  mla::Cache cache = op.getStorage();
  plan.requireCache(cache);
  plan.requireMatches(op.getAxisMatches());
  Pieces pieces(cache.getFormat());
  Grid grid{op.getSlotAxis(), cache.getKVHeadAxis(), pieces.tokens,
            pieces.count};
  plan.launch("store", nullptr, grid.countBlocks(plan), [&](Kernel &kernel) {
    Share share(kernel.b, kernel.scope, grid);
    emitWriter(share, op.getRows(),
               loadScale(kernel.b, kernel.scope[op.getTensorScale()]), cache,
               [&] { return share.locate(cache, op.getSlots()); });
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
  Grid grid{op.getSlotAxis(), cache.getKVHeadAxis(), kTokens, 1};
  auto emitBody = [&](Kernel &kernel) {
    Emitter &b = kernel.b;
    const Scope &scope = kernel.scope;
    Share share(b, scope, grid);
    Type element = op.getType().getElementType();
    Value values = share.locate(cache, op.getSlots())
                       .decode(b, scope[cache.rows], scope[cache.scales],
                               cache.getFormat(), element);
    if (Value factor = loadScale(b, scope[op.getTensorScale()]))
      values =
          emitMap(b, getShape(values), {.tiles = {values}}, [&](MapScalars in) {
            return b.convert(b.mul(b.convert(in[0], b.getF32Type()), factor),
                             element);
          });
    share.locate().scatter(b, values, scope[op], b.index(0));
  };
  plan.launch("load", nullptr, grid.countBlocks(plan), emitBody);
}

//===- Quantize -----------------------------------------------------------===//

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
static void emitSearch(Emitter &b, const Scope &scope, const Grid &grid,
                       Value rows, Value maxima) {
  Value heads =
      b.toI32(grid.headAxis ? scope.getSize(b, *grid.headAxis) : b.index(1));
  Value count = b.mul(b.toI32(scope.getSize(b, grid.tokenAxis)), heads);
  Coord shape(kSearchRows, cast<ShapedType>(rows.getType()).getShape().back());
  auto emitBody = [&](OpBuilder &, Location, Value first, ValueRange max) {
    scf::YieldOp::create(
        b, emitMap(b, shape, {.tiles = {max[0]}}, [&](MapScalars in) {
          Value row = b.add(first, in.coordinates[0]);
          Value value = readFloat(b, scope[rows], b.div(row, heads),
                                  grid.headAxis ? b.rem(row, heads) : nullptr,
                                  in.coordinates[1]);
          return b.max(in[0], emitMagnitude(b, value));
        }));
  };
  Value first = b.mul(BlockIdOp::create(b), kSearchRows);
  Value step = b.mul(BlockCountOp::create(b), kSearchRows);
  Value zeros = emitFill(b, shape, 0);
  auto loop = scf::ForOp::create(b, first, count, step, zeros, emitBody);
  writeElements(b, emitRowMax(b, loop.getResult(0)), kSearchRows, maxima,
                first);
}

/// Returns a tensor that will hold the op's `tensor_scale`.
static Value planTensorScale(Plan &plan, mla::QuantizeOp op, const Grid &grid) {
  Emitter &host = plan.getEmitter();
  Value rows = plan.getSize(grid.tokenAxis);
  if (grid.headAxis)
    rows = host.mul(rows, plan.getSize(*grid.headAxis));
  plan.require(host.atLeast(host.index(kMaxCount), rows),
               llvm::formatv("'{0}' has {{0} rows, but the limit is {1}",
                             plan.getName(op.getRows()), kMaxCount),
               rows);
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
  Grid grid{{op.getRows(), "rows", 0}, {}, pieces.tokens, pieces.count};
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
    Share share(kernel.b, kernel.scope, grid);
    emitWriter(share, op.getRows(), loadScale(kernel.b, kernel.receive(factor)),
               cache, [&] { return share.locate(); });
  });
}

} // namespace mlac
