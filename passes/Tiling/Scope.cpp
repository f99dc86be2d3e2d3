#include "passes/Tiling/Scope.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/Support/Encode.h"

using namespace mlir;

namespace mlac {

Value Scope::getSize(Emitter &b, const mla::Axis &axis) const {
  return b.sub(
      b.createOrFold<memref::DimOp>(values.lookup(axis.tensor), axis.index),
      axis.surplus);
}

static bool isFp8(Type type) { return type.isFloat(8); }

void Scope::emitScalar(Emitter &outer, Operation *op) {
  Emitter b(op->getLoc(), outer);
  SmallVector<Value> operands = llvm::map_to_vector(
      op->getOperands(), [&](Value model) { return values.lookup(model); });
  Value result = op->getResult(0);
  if (isa<tensor::ExtractOp>(op)) {
    bind(result,
         tile::LoadOp::create(b, operands[0], ArrayRef(operands).slice(1)));
  } else if (isa<tensor::DimOp>(op)) {
    bind(result, memref::DimOp::create(b, operands[0], operands[1]));
  } else if (isa<arith::TruncFOp>(op) && isFp8(result.getType())) {
    bind(result,
         emitNarrowing(b, operands[0], cast<FloatType>(result.getType())));
  } else if (isa<arith::ExtFOp>(op) && isFp8(operands[0].getType())) {
    bind(result, b.convert(emitWidening(b, operands[0]), result.getType()));
  } else if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
                 arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(
                 op)) {
    // Padding is computed too, and there a divisor may well be 0.
    Value divisor = operands[1];
    Value safe = b.select(b.equal(divisor, 0), b.constant(divisor.getType(), 1),
                          divisor);
    b.clone(*op, values)->setOperand(1, safe);
  } else {
    b.clone(*op, values);
  }
}

void Scope::emitScalars(Emitter &outer, Block &block) {
  for (Operation &op : block)
    if (mla::isScalarOp(&op) && llvm::all_of(op.getOperands(), [&](Value own) {
          return values.contains(own);
        }))
      emitScalar(outer, &op);
}

} // namespace mlac
