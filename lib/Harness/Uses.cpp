#include "lib/Harness/Uses.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;

namespace mlac::run {

static std::optional<mla::Cache> getStorage(Operation *op) {
  return TypeSwitch<Operation *, std::optional<mla::Cache>>(op)
      .Case<mla::GatherKVOp, mla::IndexScoresOp, mla::StoreKVOp, mla::LoadKVOp>(
          [](auto known) { return known.getStorage(); })
      .Default(std::nullopt);
}

std::optional<mla::Cache> findCache(BlockArgument argument) {
  for (Operation *user : argument.getUsers())
    if (std::optional<mla::Cache> cache = getStorage(user);
        cache && (argument == cache->rows || argument == cache->scales))
      return cache;
  return std::nullopt;
}

std::optional<RowUse> findRowUse(BlockArgument argument) {
  if (std::optional<mla::Cache> cache = findCache(argument)) {
    bool isQuery =
        llvm::any_of(argument.getUsers(), llvm::IsaPred<mla::ReaderOp>);
    return RowUse{isQuery ? RowUse::Queries : RowUse::Keys, *cache,
                  argument == cache->scales};
  }
  for (Operation *user : argument.getUsers()) {
    if (auto op = dyn_cast<mla::AttentionOp>(user);
        op && argument == op.getQuery())
      return RowUse{RowUse::Queries, {op.getQuery()}, false};
    if (auto op = dyn_cast<mla::GatherKVOp>(user);
        op && argument == op.getValues())
      return RowUse{RowUse::Values, op.getValueStorage(), false};
  }
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

/// An axis, and its surplus over what it counts.
using AxisKey = std::tuple<Value, int64_t, int64_t>;

/// Groups the axes of the function's tensors that count the same things.
static llvm::EquivalenceClasses<AxisKey> groupAxes(func::FuncOp function) {
  llvm::EquivalenceClasses<AxisKey> groups;
  function.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case<mla::GatherKVOp, mla::ReaderOp, mla::CombineOp, mla::TopKOp,
              mla::StoreKVOp, mla::LoadKVOp, mla::QuantizeOp,
              mla::ReorderScalesOp>([&](auto known) {
          for (const auto &[what, axis, reference] : known.getAxisMatches())
            groups.unionSets(
                {axis.tensor, axis.index, axis.surplus},
                {reference.tensor, reference.index, reference.surplus});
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
  for (auto [argument, shape] : llvm::zip(function.getArguments(), shapes)) {
    for (auto [axis, size] : llvm::enumerate(shape))
      for (int64_t surplus : {0, 1})
        for (auto [other, otherAxis, otherSurplus] :
             groups.members(AxisKey(argument, axis, surplus)))
          if (int64_t known = getSize(other, otherAxis, shapes);
              ShapedType::isDynamic(size) && known >= otherSurplus)
            size = known - otherSurplus + surplus;
    if (std::optional<mla::Cache> cache = findCache(argument);
        cache && argument == cache->scales &&
        ShapedType::isDynamic(shape.back()))
      shape.back() = llvm::divideCeil(
          cache->getFormat().getBytesApart(),
          Tensor::getElementSize(getElementTypeOrSelf(argument)));
  }
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

namespace {

/// Finds the largest value that makes sense for an operand.
struct Limits {
  int64_t count(const mla::Axis &axis) const {
    int64_t size = getSize(axis.tensor, axis.index, shapes);
    // Another op's result has the size of some argument.
    for (auto [other, otherAxis, surplus] :
         groups.members(AxisKey(axis.tensor, axis.index, axis.surplus)))
      if (ShapedType::isDynamic(size) && surplus == axis.surplus)
        size = getSize(other, otherAxis, shapes);
    return std::max<int64_t>(size, 1) - axis.surplus;
  }
  int64_t countPages(const mla::Cache &cache) const {
    return count(cache.paged ? cache.getOuterAxis() : cache.getRowAxis());
  }
  int64_t getPageSize(const mla::Cache &cache) const {
    return cache.paged ? count(cache.getRowAxis()) : 1;
  }
  int64_t countSlots(const mla::Cache &cache) const {
    return countPages(cache) * getPageSize(cache);
  }

  /// What `offsets` share out.
  int64_t countShared(mla::GatherKVOp op) const {
    return op.getTable() ? count(mla::Axis::fromEnd(op.getTable(), "table", 1))
                         : countSlots(op.getStorage());
  }

  /// Of an average request.
  int64_t getCapacity(mla::GatherKVOp op) const {
    int64_t all =
        countShared(op) * (op.getTable() ? getPageSize(op.getStorage()) : 1);
    return op.getOffsets()
               ? all / std::max<int64_t>(
                           count({op.getOffsets(), "offsets", 0, 1}), 1)
               : all;
  }

  int64_t getLargest(mla::GatherKVOp op, Value operand) const {
    if (operand == op.getIndices())
      return (getCapacity(op) - 1) / op.getBlockSize();
    if (operand == op.getTable())
      return countPages(op.getStorage()) - 1;
    if (operand == op.getOffsets())
      return countShared(op);
    if (op.getCumulative())
      return getCapacity(op) * count({operand, "lengths", 0, 1});
    return op.getIndices() ? count(op.getSlotAxis()) : getCapacity(op);
  }

  std::optional<int64_t> getLargest(mla::ReaderOp op, Value operand) const {
    int64_t queries = count(op.getQueryAxis());
    if (operand == op.getQueryOffsets())
      return queries;
    SmallVector<mla::GatherKVOp> gathers = mla::getGathers(op.getView());
    if (gathers.empty())
      return std::nullopt;
    int64_t capacity = getCapacity(gathers.front());
    if (operand == op.getOffset())
      return capacity * op.getKeyStride() - queries;
    // So that most ranges are not empty.
    auto scores = dyn_cast<mla::IndexScoresOp>(*op);
    return scores && operand == scores.getStarts() ? capacity / 4 : capacity;
  }

  std::optional<int64_t> getLargest(mla::TopKOp op, Value operand) const {
    if (operand == op.getTable() || !isa<BlockArgument>(op.getScores()))
      return std::nullopt;
    return count(op.getColumnAxis()) / (operand == op.getStarts() ? 4 : 1);
  }

  int64_t getLargest(mla::LoadKVOp op, Value) const {
    return countSlots(op.getStorage()) - 1;
  }

  /// No two tokens share a slot, so any that do not fit go past the cache.
  int64_t getLargest(mla::StoreKVOp op, Value) const {
    return std::max(countSlots(op.getStorage()), count(op.getSlotAxis())) - 1;
  }

  ArrayRef<Shape> shapes;
  llvm::EquivalenceClasses<AxisKey> groups;
};

} // namespace

int64_t countAlong(const mla::Axis &axis, func::FuncOp function,
                   ArrayRef<Shape> shapes) {
  return Limits{shapes, groupAxes(function)}.count(axis);
}

std::optional<Range<int64_t>> getSensibleRange(BlockArgument argument,
                                               ArrayRef<Shape> shapes) {
  Limits limits{shapes, groupAxes(cast<func::FuncOp>(
                            argument.getOwner()->getParentOp()))};
  std::optional<int64_t> smallest;
  for (Operation *user : argument.getUsers()) {
    std::optional<int64_t> largest =
        TypeSwitch<Operation *, std::optional<int64_t>>(user)
            .Case<mla::GatherKVOp, mla::ReaderOp, mla::TopKOp, mla::LoadKVOp,
                  mla::StoreKVOp>(
                [&](auto known) { return limits.getLargest(known, argument); })
            .Default(std::nullopt);
    if (largest)
      smallest = std::min(*largest, smallest.value_or(INT32_MAX));
  }
  if (!smallest)
    return std::nullopt;
  return Range<int64_t>{0, std::max<int64_t>(*smallest, 0) + 1};
}

/// Whether an op of type `OpT` has `argument` as the operand that `get` gives.
template <typename OpT, typename Operand>
static bool isUsedAs(BlockArgument argument, Operand (OpT::*get)()) {
  return llvm::any_of(argument.getUsers(), [&](Operation *user) {
    auto op = dyn_cast<OpT>(user);
    return op && Value((op.*get)()) == argument;
  });
}

Order getOrder(BlockArgument argument) {
  if (isUsedAs(argument, &mla::GatherKVOp::getOffsets) ||
      isUsedAs(argument, &mla::ReaderOp::getQueryOffsets) ||
      llvm::any_of(argument.getUsers(), [&](Operation *user) {
        auto view = dyn_cast<mla::GatherKVOp>(user);
        return view && view.getCumulative() && view.getLengths() == argument;
      }))
    return Order::Increasing;
  return isUsedAs(argument, &mla::StoreKVOp::getSlots) ? Order::Distinct
                                                       : Order::Any;
}

bool isTensorScale(BlockArgument argument) {
  return isUsedAs(argument, &mla::GatherKVOp::getTensorScale) ||
         isUsedAs(argument, &mla::AttentionOp::getQueryScale) ||
         isUsedAs(argument, &mla::StoreKVOp::getTensorScale) ||
         isUsedAs(argument, &mla::LoadKVOp::getTensorScale);
}

std::optional<double> getUsualValue(BlockArgument argument) {
  // Neither 1 nor a power of two, which would hide faults.
  constexpr double kTensorScale = 0.7;
  if (isTensorScale(argument))
    return kTensorScale;
  for (Operation *user : argument.getUsers())
    if (auto attention = dyn_cast<mla::AttentionOp>(user))
      return 1 / std::sqrt(attention.getView().getType().getWidth());
  return std::nullopt;
}

} // namespace mlac::run
