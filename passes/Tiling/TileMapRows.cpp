// A block takes consecutive rows of the last two axes, at one index of the
// rest.

#include "passes/Tiling/TileMapRows.h"

#include "dialect/MLA/RowProgram.h"
#include "dialect/MLA/Signature.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/Tiling/RowTiler.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// As many as give each thread a few 16-byte loads.
static int64_t chooseTileRows(mla::MapRowsOp op) {
  constexpr int64_t kThreads = 128, kElements = 16 * kThreads, kFewestRows = 4,
                    kMostRows = 4 * kThreads;
  int64_t widest = 1;
  op.getRegion().walk([&](Operation *inner) {
    for (Value result : inner->getResults())
      if (mla::isFeatureVector(result))
        widest = std::max(widest, mla::getWidth(result));
  });
  for (Value value : mla::getYielded(*op.getBody()))
    if (mla::isFeatureVector(value))
      widest = std::max(widest, mla::getWidth(value));
  return std::clamp<int64_t>(llvm::bit_floor(uint64_t(kElements / widest)),
                             kFewestRows, kMostRows);
}

/// Requires axis `own` of `tensor` to have `size`, which is one of an op's.
static void requireSize(Plan &plan, Value tensor, int64_t own, Value size) {
  Value found = plan.getSize({tensor, "", own}), expected = plan.evaluate(size);
  auto dim = size.getDefiningOp<tensor::DimOp>();
  std::string other =
      dim ? llvm::formatv("'{0}' has {{1} on axis {1}",
                          mla::getNameForCallers(dim.getSource()),
                          *dim.getConstantIndex())
                .str()
          : "must have {1}";
  plan.require(plan.getEmitter().equal(found, expected),
               llvm::formatv("'{0}' has {{0} on axis {1}, but {2}",
                             mla::getNameForCallers(tensor), own, other),
               {found, expected});
}

static void requireShapes(Plan &plan, mla::MapRowsOp op) {
  op.walk([&](mla::RowOp row) {
    for (auto [own, axis] : llvm::enumerate(row.getAxes()))
      for (Value tensor : {Value(row.getTensor()), Value(row.getScales())})
        if (tensor && axis != mla::RowOp::kIndexed)
          requireSize(plan, tensor, own, op.getSizes()[axis]);
    if (row.decodes())
      plan.requireScales(row.getStorage());
  });
  for (Value result : op.getResults())
    for (auto [axis, size] : llvm::enumerate(op.getSizes()))
      if (!cast<ShapedType>(result.getType()).isDynamicDim(axis))
        requireSize(plan, result, axis, size);
}

/// The rows of this block. `sizes` are i32, and `tiles` cover the last two.
static RowTile findRows(Emitter &b, ArrayRef<Value> sizes, Value tiles,
                        int64_t count) {
  RowTile rows{.size = count};
  Value block = BlockIdOp::create(b), outer = b.div(block, tiles);
  ArrayRef<Value> leading = sizes.drop_back(std::min<size_t>(sizes.size(), 2));
  for (Value size : llvm::reverse(leading)) {
    rows.fixed.insert(rows.fixed.begin(), b.rem(outer, size));
    outer = b.div(outer, size);
  }
  Value first = b.mul(b.toI64(b.rem(block, tiles)), count),
        inner = sizes.back();
  if (sizes.size() == 1) {
    rows.varying = {
        [&b, first](Value row) { return b.add(b.toI32(first), row); }};
  } else {
    Value above = b.toI32(b.div(first, b.toI64(inner)));
    Value before = b.toI32(b.rem(first, b.toI64(inner)));
    rows.varying = {
        [=, &b](Value row) {
          return b.add(above, b.div(b.add(before, row), inner));
        },
        [=, &b](Value row) { return b.rem(b.add(before, row), inner); }};
  }
  rows.exists = [&b, getIndex = rows.varying.front(),
                 limit = sizes[leading.size()]](Value row) {
    return b.less(getIndex(row), limit);
  };
  return rows;
}

void planMapRows(Plan &plan, mla::MapRowsOp op) {
  Emitter &host = plan.getEmitter();
  requireShapes(plan, op);
  if (op->use_empty())
    return;
  auto sizes = llvm::map_to_vector(
      op.getSizes(), [&](Value size) { return plan.evaluate(size); });
  for (Value result : op.getResults())
    plan.addResult(result, sizes);

  Value named = op.getResult(0);
  int64_t count = chooseTileRows(op);
  Value tiles = host.index(1), blocks = tiles;
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    plan.requireAtMost(named, size, llvm::formatv("on axis {0}", axis).str());
    Value &product = axis + 2 < sizes.size() ? blocks : tiles;
    product = host.mul(product, size);
  }
  tiles = host.ceilDiv(tiles, count);
  blocks = host.mul(blocks, tiles);
  plan.requireAtMost(named, blocks, "tiles of rows");
  plan.launch("rows", nullptr, blocks, [&](Kernel &kernel) {
    auto receive = [&](Value size) { return kernel.receive(host.toI32(size)); };
    RowTiler tiler(kernel.b, kernel.scope, plan.getTarget());
    tiler.rows = findRows(kernel.b, llvm::map_to_vector(sizes, receive),
                          receive(tiles), count);
    tiler.emitBlock(*op.getBody());
    for (auto [value, result] :
         llvm::zip(mla::getYielded(*op.getBody()), op.getResults()))
      if (Value tensor = kernel.scope[result])
        tiler.write(value, tensor);
  });
}

} // namespace mlac
