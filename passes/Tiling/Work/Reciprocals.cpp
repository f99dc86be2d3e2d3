#include "passes/Tiling/Work/Reciprocals.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "passes/Support/Kernels.h"

using namespace mlir;

namespace mlac {
namespace {

class Reciprocals {
public:
  explicit Reciprocals(Kernel &kernel)
      : kernel(kernel), host(kernel.getHost()) {}

  /// `UINT32_MAX / max(divisor, 1)`, or null if the host cannot know it.
  Value get(Emitter &b, Value divisor);

private:
  /// As an index, or null.
  Value findOnHost(Value size);

  Kernel &kernel;
  Emitter &host;
  /// So that a launch passes each just once.
  DenseMap<Value, Value> ofSizes;
  DenseMap<std::pair<Value, int64_t>, Value> dimensions;
};

} // namespace

Value Reciprocals::findOnHost(Value size) {
  if (auto cast = size.getDefiningOp<arith::IndexCastOp>())
    return size.getType().isIndex() ? nullptr : findOnHost(cast.getIn());
  auto dim = size.getDefiningOp<memref::DimOp>();
  Value passed = kernel.getPassed(dim ? dim.getSource() : size);
  if (!passed || !dim)
    return size.getType().isIndex() ? passed : nullptr;
  std::optional<int64_t> axis = dim.getConstantIndex();
  if (!axis)
    return nullptr;
  Value &known = dimensions[{passed, *axis}];
  return known ? known
               : known = host.createOrFold<memref::DimOp>(passed, *axis);
}

Value Reciprocals::get(Emitter &b, Value divisor) {
  if (auto select = divisor.getDefiningOp<arith::SelectOp>()) {
    Value first = get(b, select.getTrueValue()),
          second = get(b, select.getFalseValue());
    return first && second ? b.select(select.getCondition(), first, second)
                           : nullptr;
  }
  if (auto max = divisor.getDefiningOp<arith::MaxSIOp>();
      max && matchPattern(max.getRhs(), m_One()))
    return get(b, max.getLhs());
  Value size = findOnHost(divisor);
  if (!size)
    return nullptr;
  Value &reciprocal = ofSizes[size];
  if (!reciprocal)
    reciprocal = host.div(host.index(UINT32_MAX), host.max(size, 1));
  return b.toI32(kernel.addArgument(reciprocal));
}

void divideByReciprocals(Kernel &kernel) {
  Reciprocals reciprocals(kernel);
  kernel.getOp().walk([&](Operation *op) {
    if (!isa<arith::DivUIOp, arith::RemUIOp>(op) ||
        !op->getResult(0).getType().isInteger(32))
      return;
    Emitter b(op->getLoc(), op);
    Value number = op->getOperand(0), divisor = op->getOperand(1);
    Value reciprocal = reciprocals.get(b, divisor);
    if (!reciprocal)
      return;
    // At most 1 too low.
    Value guess =
        arith::MulUIExtendedOp::create(b, number, reciprocal).getHigh();
    Value rest = b.sub(number, b.mul(guess, divisor));
    Value isRight = b.inRange(rest, divisor);
    op->getResult(0).replaceAllUsesWith(
        isa<arith::DivUIOp>(op)
            ? b.select(isRight, guess, b.add(guess, 1))
            : b.select(isRight, rest, b.sub(rest, divisor)));
    op->erase();
  });
}

} // namespace mlac
