#include "tools/mla-run/Uses.h"

#include "dialect/MLA/MLA.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;

namespace mlac::run {

using AxisKey = std::pair<Value, int64_t>;

/// Groups the axes of the function's tensors that must be of one size.
static llvm::EquivalenceClasses<AxisKey> groupAxes(func::FuncOp function) {
  llvm::EquivalenceClasses<AxisKey> groups;
  function.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op).Case<mla::GatherKVOp, mla::AttentionOp>(
        [&](auto known) {
          for (const auto &[what, axis, reference] : known.getAxisMatches())
            groups.unionSets({axis.tensor, axis.index},
                             {reference.tensor, reference.index});
        });
  });
  return groups;
}

static int64_t getSize(Value tensor, int64_t axis, ArrayRef<Shape> shapes) {
  if (auto argument = dyn_cast<BlockArgument>(tensor))
    return shapes[argument.getArgNumber()][axis];
  return cast<ShapedType>(tensor.getType()).getDimSize(axis);
}

void inferSizes(func::FuncOp function, MutableArrayRef<Shape> shapes) {
  llvm::EquivalenceClasses<AxisKey> groups = groupAxes(function);
  for (auto [argument, shape] : llvm::zip(function.getArguments(), shapes))
    for (auto [axis, size] : llvm::enumerate(shape))
      for (auto [other, otherAxis] : groups.members(AxisKey(argument, axis)))
        if (ShapedType::isDynamic(size))
          size = getSize(other, otherAxis, shapes);
}

/// The largest value that makes sense for `tensor` as an operand of `user`.
static std::optional<int64_t> getLargest(Value tensor, Operation *user,
                                         ArrayRef<Shape> shapes) {
  auto size = [&](mla::Axis axis) {
    return std::max<int64_t>(getSize(axis.tensor, axis.index, shapes), 0);
  };
  if (auto gather = dyn_cast<mla::GatherKVOp>(user))
    return tensor == gather.getIndices()
               ? size(gather.getStorage().getRowAxis()) - 1
               : size(gather.getSlotAxis());
  if (auto attention = dyn_cast<mla::AttentionOp>(user))
    if (auto view = attention.getView().getDefiningOp<mla::GatherKVOp>())
      return size(view.getStorage().getRowAxis()) * attention.getKeyStride() -
             size(view.getQueryAxis());
  return std::nullopt;
}

std::optional<Range<int64_t>> getSensibleRange(BlockArgument argument,
                                               ArrayRef<Shape> shapes) {
  std::optional<int64_t> smallest;
  for (Operation *user : argument.getUsers())
    if (std::optional<int64_t> largest = getLargest(argument, user, shapes))
      smallest = std::min(*largest, smallest.value_or(INT32_MAX));
  if (!smallest)
    return std::nullopt;
  return Range<int64_t>{0, std::max<int64_t>(*smallest, 0) + 1};
}

std::optional<double> getUsualValue(BlockArgument argument) {
  for (Operation *user : argument.getUsers())
    if (auto attention = dyn_cast<mla::AttentionOp>(user))
      return 1 / std::sqrt(attention.getView().getType().getWidth());
  return std::nullopt;
}

} // namespace mlac::run
