#include "passes/Tiling/Scope.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace mlac {

Value Scope::getSize(Emitter &b, const mla::Axis &axis) const {
  return b.sub(
      b.createOrFold<memref::DimOp>(values.lookup(axis.tensor), axis.index),
      axis.surplus);
}

void Scope::emitScalars(Emitter &outer, Block &block) {
  for (Operation &op : block) {
    if (!mla::isScalarOp(&op))
      continue;
    Emitter b(op.getLoc(), outer);
    SmallVector<Value> operands = llvm::map_to_vector(
        op.getOperands(), [&](Value model) { return values.lookup(model); });
    if (isa<tensor::ExtractOp>(op)) {
      bind(op.getResult(0),
           tile::LoadOp::create(b, operands[0], ArrayRef(operands).slice(1)));
    } else if (isa<tensor::DimOp>(op)) {
      bind(op.getResult(0), memref::DimOp::create(b, operands[0], operands[1]));
    } else if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
                   arith::RemUIOp, arith::CeilDivSIOp, arith::CeilDivUIOp,
                   arith::FloorDivSIOp>(op)) {
      // A score is also computed for padding, where a divisor may well be 0.
      Value divisor = operands[1];
      Value safe = b.select(b.equal(divisor, 0),
                            b.constant(divisor.getType(), 1), divisor);
      b.clone(op, values)->setOperand(1, safe);
    } else {
      b.clone(op, values);
    }
  }
}

} // namespace mlac
