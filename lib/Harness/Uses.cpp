#include "lib/Harness/Uses.h"

#include "dialect/MLA/RowProgram.h"
#include "dialect/MLA/Scores.h"
#include "lib/Harness/AxisGroups.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;

namespace mlac::run {

/// `argument`, and each result of an op that `passesOn` one of those.
static SetVector<Value> follow(Value argument, bool (*passesOn)(OpOperand &)) {
  SetVector<Value> values;
  values.insert(argument);
  for (size_t next = 0; next < values.size(); ++next)
    for (OpOperand &use : values[next].getUses())
      if (passesOn(use))
        values.insert_range(use.getOwner()->getResults());
  return values;
}

/// Whether the user gives the same tensor again.
static bool passesTensorOn(OpOperand &use) {
  return isa<bufferization::ToTensorOp, tensor::CastOp>(use.getOwner());
}

/// Whether the user gives the same bytes, in rows of the same size.
static bool passesBytesOn(OpOperand &use) {
  Operation *user = use.getOwner();
  if (!isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(user))
    return passesTensorOn(use);
  auto getLastAxis = [](Value tensor) {
    return cast<ShapedType>(tensor.getType()).getShape().take_back();
  };
  return use.getOperandNumber() == 0 &&
         getLastAxis(use.get()) == getLastAxis(user->getResult(0));
}

/// Whether the user gives the same rows, rotated, scaled or rounded.
static bool passesRowsOn(OpOperand &use) {
  Operation *user = use.getOwner();
  return passesBytesOn(use) ||
         (use.getOperandNumber() == 0 && user->getNumResults() == 1 &&
          (user->hasTrait<OpTrait::Elementwise>() ||
           isa<linalg::LinalgOp, mla::RopeOp>(user)) &&
          succeeded(verifyCompatibleShape(use.get().getType(),
                                          user->getResult(0).getType())));
}

/// Whether the user gives numbers of the same kind, such as indices made wider.
static bool passesNumbersOn(OpOperand &use) {
  Operation *user = use.getOwner();
  auto isInteger = [](Value value) {
    return getElementTypeOrSelf(value).isIntOrIndex();
  };
  return (user->hasTrait<OpTrait::Elementwise>() ||
          (isa<mla::SortIndicesOp>(user) && use.getOperandNumber() == 0) ||
          isa<bufferization::ToTensorOp, linalg::LinalgOp, tensor::CastOp,
              tensor::CollapseShapeOp, tensor::ExpandShapeOp>(user)) &&
         user->getNumResults() == 1 &&
         isInteger(use.get()) == isInteger(user->getResult(0));
}

static std::optional<mla::Cache> getStorage(Operation *op) {
  return TypeSwitch<Operation *, std::optional<mla::Cache>>(op)
      .Case<mla::GatherKVOp, mla::IndexScoresOp, mla::StoreKVOp, mla::LoadKVOp>(
          [](auto known) { return known.getStorage(); })
      .Case([](mla::RowOp row) {
        return row.decodes() ? std::optional(row.getStorage()) : std::nullopt;
      })
      .Default(std::nullopt);
}

/// `argument` as the rows or scales of a format.
static std::optional<RowUse> findStoredUse(BlockArgument argument) {
  for (Value value : follow(argument, passesBytesOn)) {
    for (Operation *user : value.getUsers()) {
      auto view = dyn_cast<mla::GatherKVOp>(user);
      bool isOfValues =
          view && view.getValueFormat() && value != view.getCache() &&
          (value == view.getValues() || value == view.getValueScales());
      std::optional<mla::Cache> cache =
          isOfValues ? view.getValueStorage() : getStorage(user);
      if (!cache || (value != cache->rows && value != cache->scales))
        continue;
      // The planes and the interleaving of a page depend on all its axes.
      mla::FormatAttr format = cache->getFormat();
      if ((format.getPlanes().size() > 1 || format.isInterleaved()) &&
          !follow(argument, passesTensorOn).contains(value))
        continue;
      bool isQuery = llvm::any_of(value.getUsers(),
                                  llvm::IsaPred<mla::ReaderOp, mla::RowOp>);
      return RowUse{isQuery      ? RowUse::Queries
                    : isOfValues ? RowUse::Values
                                 : RowUse::Keys,
                    *cache, value == cache->scales};
    }
  }
  return std::nullopt;
}

static std::optional<RowUse::Role> findRole(OpOperand &use) {
  if (auto reader = dyn_cast<mla::ReaderOp>(use.getOwner());
      reader && use.get() == reader.getQuery())
    return RowUse::Queries;
  auto view = dyn_cast<mla::GatherKVOp>(use.getOwner());
  if (view && use.get() == view.getCache())
    return RowUse::Keys;
  if (view && use.get() == view.getValues())
    return RowUse::Values;
  return std::nullopt;
}

std::optional<RowUse> findRowUse(BlockArgument argument) {
  if (std::optional<RowUse> use = findStoredUse(argument))
    return use;
  auto type = dyn_cast<ShapedType>(argument.getType());
  if (!type || !type.hasRank() || type.getRank() < 2 ||
      !mla::isValidWidth(type.getShape().back()) ||
      !isa<BFloat16Type, Float16Type, Float8E4M3FNType, Float8E4M3FNUZType>(
          type.getElementType()))
    return std::nullopt;
  for (Value value : follow(argument, passesRowsOn))
    for (OpOperand &use : value.getUses())
      if (std::optional<RowUse::Role> role = findRole(use))
        return RowUse{*role, {argument}, false};
  return std::nullopt;
}

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

static int64_t getSize(Value tensor, int64_t axis, ArrayRef<Shape> shapes) {
  if (auto argument = dyn_cast<BlockArgument>(tensor))
    return shapes[argument.getArgNumber()][axis];
  return cast<ShapedType>(tensor.getType()).getDimSize(axis);
}

void inferSizes(func::FuncOp function, MutableArrayRef<Shape> shapes) {
  AxisGroups groups = groupAxes(function);
  for (auto [argument, shape] : llvm::zip(function.getArguments(), shapes)) {
    for (auto [axis, size] : llvm::enumerate(shape))
      for (int64_t surplus : {0, 1})
        for (auto [other, otherAxis, otherSurplus] :
             groups.members(AxisKey(argument, axis, surplus)))
          if (int64_t known = getSize(other, otherAxis, shapes);
              ShapedType::isDynamic(size) && known >= otherSurplus)
            size = known - otherSurplus + surplus;
    if (std::optional<RowUse> use = findStoredUse(argument);
        use && use->holdsScales && ShapedType::isDynamic(shape.back()))
      shape.back() = llvm::divideCeil(
          use->cache.getFormat().getBytesApart(),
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
    auto scores = mla::ScoreOutput::of(op);
    return scores && operand == scores->starts ? capacity / 4 : capacity;
  }

  std::optional<int64_t> getLargest(mla::EmitOp op, Value operand) const {
    return getLargest(cast<mla::ReaderOp>(op->getParentOp()), operand);
  }

  int64_t getLargest(mla::RopeOp op, Value) const {
    return count({op.getTable(), "table", 0}) - 1;
  }

  std::optional<int64_t> getLargest(mla::TopKOp op, Value operand) const {
    if (operand == op.getTable() || !isa<BlockArgument>(op.getScores()))
      return std::nullopt;
    return count(op.getColumnAxis()) / (operand == op.getStarts() ? 4 : 1);
  }

  std::optional<int64_t> getLargest(mla::SortIndicesOp op,
                                    Value operand) const {
    if (operand != op.getLengths())
      return std::nullopt;
    return count(mla::Axis::fromEnd(op.getIndices(), "indices", 1));
  }

  int64_t getLargest(mla::LoadKVOp op, Value) const {
    return countSlots(op.getStorage()) - 1;
  }

  /// No two tokens share a slot, so any that do not fit go past the cache.
  int64_t getLargest(mla::StoreKVOp op, Value) const {
    return std::max(countSlots(op.getStorage()), count(op.getSlotAxis())) - 1;
  }

  ArrayRef<Shape> shapes;
  AxisGroups groups;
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
  for (Value value : follow(argument, passesNumbersOn))
    for (Operation *user : value.getUsers()) {
      std::optional<int64_t> largest =
          TypeSwitch<Operation *, std::optional<int64_t>>(user)
              .Case<mla::GatherKVOp, mla::ReaderOp, mla::EmitOp, mla::TopKOp,
                    mla::SortIndicesOp, mla::LoadKVOp, mla::StoreKVOp,
                    mla::RopeOp>(
                  [&](auto known) { return limits.getLargest(known, value); })
              .Default(std::nullopt);
      if (largest)
        smallest = std::min(*largest, smallest.value_or(INT32_MAX));
    }
  if (!smallest)
    return std::nullopt;
  return Range<int64_t>{0, std::max<int64_t>(*smallest, 0) + 1};
}

/// Whether `matches` holds for a user of `argument`'s numbers, and its operand.
template <typename OpT>
static bool hasUse(BlockArgument argument,
                   function_ref<bool(OpT, Value)> matches) {
  for (Value value : follow(argument, passesNumbersOn))
    for (Operation *user : value.getUsers())
      if (auto op = dyn_cast<OpT>(user); op && matches(op, value))
        return true;
  return false;
}

/// Whether an op of type `OpT` has `argument` as the operand that `get` gives.
template <typename OpT, typename Operand>
static bool isUsedAs(BlockArgument argument, Operand (OpT::*get)()) {
  return hasUse<OpT>(argument, [&](OpT op, Value value) {
    return Value((op.*get)()) == value;
  });
}

Order getOrder(BlockArgument argument) {
  if (isUsedAs(argument, &mla::GatherKVOp::getOffsets) ||
      isUsedAs(argument, &mla::ReaderOp::getQueryOffsets) ||
      hasUse<mla::GatherKVOp>(argument, [](mla::GatherKVOp view, Value value) {
        return view.getCumulative() && view.getLengths() == value;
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
  // A scalar that an `mla.online_reduce` takes is most often its softmax scale.
  for (Value value : follow(argument, passesNumbersOn))
    for (Operation *user : value.getUsers())
      if (auto reader = dyn_cast_if_present<mla::ReaderOp>(
              isa<mla::AttentionOp>(user) ? user : mla::getRowProgram(user)))
        return 1 / std::sqrt(reader.getView().getType().getWidth());
  return std::nullopt;
}

} // namespace mlac::run
