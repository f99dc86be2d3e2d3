#include "passes/Tiling/Plan/Plan.h"

#include "dialect/MLA/Signature.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/Support/Kernels.h"
#include "passes/Tiling/Plan/RowRules.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlac::tile;
using llvm::formatv;

namespace mlac {

static Type getPlanType(Value value) {
  auto tensor = dyn_cast<ShapedType>(value.getType());
  if (!tensor)
    return value.getType();
  SmallVector<int64_t> strides(tensor.getRank(), ShapedType::kDynamic);
  if (getRowRule(value).denseAxes > 0)
    strides.back() = 1;
  return MemRefType::get(
      tensor.getShape(), tensor.getElementType(),
      StridedLayoutAttr::get(value.getContext(), /*offset=*/0, strides));
}

Plan::Plan(func::FuncOp program, SymbolTable &symbols, const Target &target)
    : program(program), target(target), b(program.getLoc(), program) {
  kernels = ModuleOp::create(program.getLoc(),
                             (program.getName() + "_kernels").str());
  kernels->setAttr(TileDialect::kTargetAttr, b.getStringAttr(target.getName()));
  symbols.insert(kernels, std::next(program->getIterator()));
  declare();
}

void Plan::declare() {
  plan = func::FuncOp::create(
      b, program.getName(),
      b.getFunctionType(
          llvm::map_to_vector(program.getArguments(), getPlanType),
          llvm::map_to_vector(getReturned(), getPlanType)));
  b.setInsertionPointToStart(plan.addEntryBlock());
  StringRef nameAttr = mla::MLADialect::kNameAttr;
  for (auto [index, argument] : llvm::enumerate(program.getArguments())) {
    scope.bind(argument, plan.getArgument(index));
    plan.setArgAttr(index, nameAttr,
                    b.getStringAttr(mla::getNameForCallers(argument)));
    auto [denseAxes, alignment, fp8] = getRowRule(argument);
    if (alignment > 1)
      plan.setArgAttr(index, TileDialect::kAlignmentAttr,
                      b.getI64IntegerAttr(alignment));
    if (denseAxes > 1)
      plan.setArgAttr(index, TileDialect::kDenseAxesAttr,
                      b.getI64IntegerAttr(denseAxes));
    if (fp8)
      plan.setArgAttr(index, TileDialect::kFp8Attr, TypeAttr::get(fp8));
    if (isa<MemRefType>(argument.getType()))
      plan.setArgAttr(index, TileDialect::kWrittenAttr, b.getUnitAttr());
  }
  for (auto [index, result] : llvm::enumerate(getReturned())) {
    plan.setResultAttr(index, nameAttr,
                       b.getStringAttr(mla::getNameForCallers(result)));
    if (int64_t alignment = getRowRule(result).alignment; alignment > 1)
      plan.setResultAttr(index, TileDialect::kAlignmentAttr,
                         b.getI64IntegerAttr(alignment));
  }
}

void Plan::finish() {
  func::ReturnOp::create(
      b, llvm::map_to_vector(getReturned(), [&](Value v) { return scope[v]; }));
  simplify(plan);
  program.erase();
}

void Plan::bindAlias(Value alias, Value buffer) {
  scope.bind(alias, scope[buffer]);
  aliases.push_back(alias);
}

Value Plan::evaluate(Value scalar) {
  Operation *op = scalar.getDefiningOp();
  if (!op)
    return scope[scalar];
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return getSize({dim.getSource(), "", *dim.getConstantIndex()});
  Operation *copy = op->clone();
  copy->setOperands(llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return evaluate(operand); }));
  return b.insert(copy)->getResult(0);
}

bool Plan::isReturned(Value result) {
  return llvm::is_contained(getReturned(), result);
}

Value Plan::getSize(const mla::Axis &axis) {
  if (ShapedType::isStatic(axis.getSize()))
    return b.index(axis.getSize());
  auto *found = resultSizes.find(axis.tensor);
  return found == resultSizes.end()
             ? scope.getSize(b, axis)
             : b.sub(found->second[axis.index], axis.surplus);
}

void Plan::require(Value condition, const std::string &message,
                   ValueRange values) {
  if (!matchPattern(condition, m_One()))
    RequireOp::create(b, condition, message, values);
}

void Plan::requireMatches(ArrayRef<mla::AxisMatch> matches) {
  for (const auto &[what, axis, reference] : matches) {
    // An op's own results get their dynamic sizes from its operands.
    if (isa<OpResult>(axis.tensor) && !resultSizes.contains(axis.tensor) &&
        (ShapedType::isDynamic(axis.getSize()) || axis.tensor.use_empty()))
      continue;
    if (axis.tensor == reference.tensor && axis.index == reference.index)
      continue;
    Value found = getSize(axis), expected = getSize(reference);
    require(b.equal(found, expected),
            formatv("'{0}' has {{0} {1}, but '{2}' has {{1}",
                    mla::getNameForCallers(axis.tensor), what,
                    mla::getNameForCallers(reference.tensor)),
            {found, expected});
  }
}

void Plan::requireAtMost(Value tensor, Value found, StringRef what,
                         int64_t limit) {
  require(b.atLeast(b.index(limit), found),
          formatv("'{0}' has {{0} {1}, but the limit is {2}",
                  mla::getNameForCallers(tensor), what, limit),
          found);
}

void Plan::requireCountable(StringRef what, const mla::Axis &axis,
                            int64_t limit) {
  Value size = getSize(axis);
  requireAtMost(axis.tensor, size, what, limit);
  if (axis.surplus > 0)
    require(b.atLeast(size, 0),
            formatv("'{0}' is empty", mla::getNameForCallers(axis.tensor)));
}

void Plan::requireCache(const mla::Cache &cache) {
  std::string name = mla::getNameForCallers(cache.rows);
  requireCountable("KV heads", cache.getKVHeadAxis());
  requireCountable("keys", cache.getRowAxis());
  require(b.atLeast(getSize(cache.getKVHeadAxis()), 1),
          formatv("'{0}' has no KV heads", name));
  if (cache.paged) {
    requireCountable("pages", cache.getOuterAxis());
    Value keys =
        b.mul(getSize(cache.getOuterAxis()), getSize(cache.getRowAxis()));
    requireAtMost(cache.rows, keys, "keys");
  }
  if (Value pageSize = getSize(cache.getRowAxis());
      cache.getFormat().isShuffled())
    require(b.equal(b.rem(pageSize, mla::kShuffledRows), 0),
            formatv("'{0}' has pages of {{0} rows, but its format needs a "
                    "multiple of {1}",
                    name, mla::kShuffledRows),
            pageSize);
  requireScales(cache);
}

void Plan::requireScales(const mla::Cache &cache) {
  if (!cache.scales)
    return;
  int64_t needed = llvm::divideCeil(
      8 * cache.getFormat().getBytesApart(),
      getElementTypeOrSelf(cache.scales).getIntOrFloatBitWidth());
  Value found = getSize(mla::Axis::fromEnd(cache.scales, "scales", 1));
  require(b.atLeast(found, needed),
          formatv("'{0}' has rows of {{0}, but the format needs {1}",
                  mla::getNameForCallers(cache.scales), needed),
          found);
}

Value Plan::getCount(StringRef what, Value scalar, int64_t least,
                     int64_t most) {
  std::optional<int64_t> constant = getConstantIntValue(scalar);
  Value count = constant ? b.index(*constant) : b.toIndex(scope[scalar]);
  require(b.bitAnd(b.atLeast(count, least), b.atLeast(b.index(most), count)),
          formatv("'{0}' is {{0}, but must be from {1} to {2}",
                  constant ? what.str() : mla::getNameForCallers(scalar), least,
                  most),
          count);
  return count;
}

void Plan::setSizes(Value result, ArrayRef<Value> leading) {
  SmallVector<Value> &sizes = resultSizes[result];
  for (auto [axis, size] :
       llvm::enumerate(cast<ShapedType>(result.getType()).getShape()))
    sizes.push_back(ShapedType::isStatic(size) ? b.index(size) : leading[axis]);
}

void Plan::addResult(Value result, ArrayRef<Value> leading) {
  if (result.use_empty())
    return;
  setSizes(result, leading);
  ValueRange sizes = resultSizes[result];
  scope.bind(result, isReturned(result)
                         ? OutputOp::create(b, getPlanType(result), sizes)
                         : addWorkspace(sizes, getElementTypeOrSelf(result)));
}

void Plan::addOutput(Value result, const mla::Axis &like) {
  SmallVector<mla::Axis> axes;
  for (int64_t axis : llvm::seq(cast<ShapedType>(result.getType()).getRank()))
    axes.push_back({like.tensor, like.name, like.index + axis});
  addOutput(result, axes);
}

void Plan::addOutput(Value result, ArrayRef<mla::Axis> like) {
  auto type = cast<ShapedType>(result.getType());
  SmallVector<Value> sizes(type.getRank());
  for (auto [axis, size] : llvm::enumerate(sizes))
    if (type.isDynamicDim(axis))
      size = getSize(like[axis]);
  addResult(result, sizes);
}

Value Plan::addWorkspace(ValueRange sizes, Type element) {
  auto shape = llvm::map_to_vector(sizes, [](Value size) {
    return getConstantIntValue(size).value_or(ShapedType::kDynamic);
  });
  return WorkspaceOp::create(b, MemRefType::get(shape, element), sizes);
}

void Plan::launch(const Twine &label, ScheduleAttr schedule, Value blocks,
                  function_ref<void(Kernel &)> emitBody) {
  launchKernel(b, program.getName(), kernels, label, schedule, blocks,
               [&](Kernel &kernel) {
                 for (Value model :
                      llvm::concat<Value>(ValueRange(program.getArguments()),
                                          ValueRange(getReturned()), aliases,
                                          llvm::make_first_range(resultSizes)))
                   if (scope[model])
                     kernel.scope.bind(model, kernel.addArgument(scope[model]));
                 kernel.scope.emitScalars(kernel.b, program.front());
                 emitBody(kernel);
               });
}

} // namespace mlac
