#include "lib/Harness/PlanSizes.h"

#include "dialect/Tile/Tile.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace mlac::run {
namespace {

/// `*size + constant`, or just the constant if `size` is null.
struct Term {
  int64_t *size = nullptr;
  int64_t constant = 0;

  bool isKnown() const { return !size || ShapedType::isStatic(*size); }
  int64_t get() const { return (size ? *size : 0) + constant; }
};

} // namespace

static std::optional<Term> match(Value value, MutableArrayRef<Shape> shapes) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return Term{nullptr, *constant};
  Operation *op = value.getDefiningOp();
  if (auto dim = dyn_cast_if_present<memref::DimOp>(op)) {
    auto tensor = dyn_cast<BlockArgument>(dim.getSource());
    size_t axis = dim.getConstantIndex().value_or(-1);
    if (tensor && axis < shapes[tensor.getArgNumber()].size())
      return Term{&shapes[tensor.getArgNumber()][axis]};
  }
  if (!isa_and_present<arith::AddIOp, arith::SubIOp>(op))
    return std::nullopt;
  std::optional<Term> term = match(op->getOperand(0), shapes);
  std::optional<int64_t> constant = getConstantIntValue(op->getOperand(1));
  if (!term || !constant)
    return std::nullopt;
  term->constant += isa<arith::AddIOp>(op) ? *constant : -*constant;
  return term;
}

/// Returns whether it found a size.
static bool solve(Term unknown, Term known) {
  if (unknown.isKnown() || !known.isKnown() || known.get() < unknown.constant)
    return false;
  *unknown.size = known.get() - unknown.constant;
  return true;
}

void inferSizesFromChecks(func::FuncOp plan, MutableArrayRef<Shape> shapes) {
  SmallVector<std::pair<Term, Term>> equations;
  for (tile::RequireOp check : plan.getOps<tile::RequireOp>()) {
    auto comparison = check.getCondition().getDefiningOp<arith::CmpIOp>();
    if (!comparison || comparison.getPredicate() != arith::CmpIPredicate::eq)
      continue;
    std::optional<Term> lhs = match(comparison.getLhs(), shapes);
    std::optional<Term> rhs = match(comparison.getRhs(), shapes);
    if (lhs && rhs)
      equations.emplace_back(*lhs, *rhs);
  }
  while (llvm::any_of(equations, [](const auto &sides) {
    return solve(sides.first, sides.second) || solve(sides.second, sides.first);
  })) {
  }
}

} // namespace mlac::run
