#include "dialect/MLA/Shapes.h"

using namespace mlir;

namespace mlac::mla {

Axis Axis::fromEnd(Value tensor, StringRef name, int64_t distance) {
  return {tensor, name,
          cast<ShapedType>(tensor.getType()).getRank() - distance};
}

int64_t Axis::getSize() const {
  int64_t size = cast<ShapedType>(tensor.getType()).getDimSize(index);
  return ShapedType::isStatic(size) ? size - surplus : size;
}

LogicalResult verifyAxisMatches(Operation *op, ArrayRef<AxisMatch> matches) {
  for (const auto &[what, axis, reference] : matches) {
    int64_t found = axis.getSize(), expected = reference.getSize();
    if (ShapedType::isStatic(found) && ShapedType::isStatic(expected) &&
        found != expected)
      return op->emitOpError()
             << "'" << axis.name << "' has " << found << " " << what
             << ", but '" << reference.name << "' has " << expected;
  }
  return success();
}

LogicalResult verifyRank(Operation *op, Value tensor, StringRef name,
                         int64_t rank, const Twine &axes) {
  if (cast<ShapedType>(tensor.getType()).getRank() == rank)
    return success();
  return op->emitOpError() << "expects '" << name << "' of shape [" << axes
                           << "], but found " << tensor.getType();
}

LogicalResult verifyOneSize(Operation *op, Value result, Value size,
                            StringRef name) {
  auto type = cast<ShapedType>(result.getType());
  if (!size || ShapedType::isDynamic(type.getShape().back()))
    return success();
  return op->emitOpError() << "has '" << name
                           << "', so expects a dynamic last axis, but found "
                           << type;
}

} // namespace mlac::mla
