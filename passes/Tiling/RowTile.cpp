#include "passes/Tiling/RowTile.h"

using namespace mlir;

namespace mlac {

Value RowTile::getIndex(int64_t axis, Value row) const {
  return axis < std::ssize(fixed) ? fixed[axis]
                                  : varying[axis - fixed.size()](row);
}

/// `tensor` with its leading axes in `order`. With none, it gains one of
/// size 1.
static Value reorderAxes(Emitter &b, Value tensor, ArrayRef<int64_t> order) {
  if (!order.empty() && std::ranges::is_sorted(order))
    return tensor;
  auto layout = memref::ExtractStridedMetadataOp::create(b, tensor);
  auto reorder = [&](SmallVector<OpFoldResult> old, int64_t ofNewAxis) {
    SmallVector<OpFoldResult> own =
        llvm::map_to_vector(order, [&](int64_t axis) { return old[axis]; });
    if (order.empty())
      own.push_back(b.getIndexAttr(ofNewAxis));
    llvm::append_range(own, llvm::drop_begin(old, order.size()));
    return own;
  };
  return memref::ReinterpretCastOp::create(
      b, tensor, b.getIndexAttr(0),
      reorder(layout.getConstifiedMixedSizes(), 1),
      reorder(layout.getConstifiedMixedStrides(), 0));
}

RowTile::Located RowTile::locate(Emitter &b, Value tensor,
                                 ArrayRef<int64_t> axes,
                                 ValueRange indices) const {
  // A gather's rows can vary along only two axes, which must be adjacent.
  auto order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(axes)));
  std::ranges::sort(order, {},
                    [&](int64_t own) { return std::pair(axes[own], own); });
  Located located{reorderAxes(b, tensor, order)};
  Rows &rows = located.rows;

  Value isInside = b.constant(b.getI1Type(), 1);
  SmallVector<int64_t, 2> moving;
  for (auto [place, own] : llvm::enumerate(order)) {
    int64_t axis = axes[own];
    if (axis == mla::RowOp::kIndexed) {
      rows.origin.push_back(indices[place]);
      Value limit = b.createOrFold<memref::DimOp>(tensor, own);
      isInside = b.bitAnd(b.inRange(indices[place], limit), isInside);
    } else if (axis < std::ssize(fixed)) {
      rows.origin.push_back(b.toIndex(fixed[axis]));
    } else {
      rows.origin.push_back(b.index(0));
      moving.push_back(axis);
    }
  }
  if (rows.origin.empty())
    rows.origin.push_back(b.index(0));
  rows.axis = std::ssize(rows.origin) - 1;
  rows.rows = emitVector(b, size, [&](Value row) {
    Value isValid = b.bitAnd(exists(row), isInside);
    return b.select(
        isValid, moving.empty() ? b.i32(0) : getIndex(moving.back(), row), -1);
  });
  if (moving.size() == 2)
    rows.outer = emitVector(
        b, size, [&](Value row) { return getIndex(moving.front(), row); });
  return located;
}

} // namespace mlac
