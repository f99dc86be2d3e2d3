#include "passes/Tiling/Results.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;
using namespace mlac::tile;
using std::numbers::ln2, std::numbers::log2e;

namespace mlac {

Value roundFor(Emitter &b, Value values, Value tensor) {
  return emitMap(b, getShape(values), {.tiles = {values}}, [&](MapScalars in) {
    return b.convert(in[0], getElementTypeOrSelf(tensor));
  });
}

Results Results::of(mla::AttentionOp op) {
  if (!op.isSplit())
    return Results(op);
  return Results(cast<mla::CombineOp>(*op.getOut().user_begin()));
}

Value Results::loadSinks(Emitter &b, const Scope &scope, int64_t count,
                         function_ref<Value(Value)> getHead) const {
  return emitVector(b, count, [&](Value row) {
    return sink ? emitLoad(b, scope[sink], getHead(row)) : b.f32(-kInfinity);
  });
}

/// The sink is one more term in the softmax's sum, with no value.
Value Results::getFactor(Emitter &b, Value max, Value sum,
                         Value rowSink) const {
  Value total = sum;
  if (sink)
    total =
        b.add(sum, math::Exp2Op::create(b, b.sub(b.mul(rowSink, log2e), max)));
  Value inverse =
      arith::DivFOp::create(b, b.f32(1), total, arith::FastMathFlags::afn);
  return b.select(b.equal(sum, 0), b.f32(0), inverse);
}

void Results::writeOut(Emitter &b, const Scope &scope, Value values,
                       RowsFn getRows, Value column) const {
  if (Value tensor = scope[out]) {
    Value rounded = roundFor(b, values, tensor);
    getRows().scatter(b, rounded, tensor, column);
  }
}

void Results::writeLse(Emitter &b, const Scope &scope, Value max, Value sum,
                       RowsFn getRows) const {
  if (!scope[lse])
    return;
  Value values = emitMap(
      b, getShape(max).row(), {.tiles = {max, sum}}, [&](MapScalars in) {
        Value value = b.add(in[0], math::Log2Op::create(b, in[1]));
        if (!base2)
          value = b.mul(value, ln2);
        return emptyLse ? b.select(b.equal(in[1], 0),
                                   b.f32(emptyLse.getValueAsDouble()), value)
                        : value;
      });
  getRows().scatter(b, values, scope[lse]);
}

void Results::writeMaxLogits(Emitter &b, const Scope &scope, Value peak,
                             Value sum, RowsFn getRows) const {
  if (!scope[maxLogits])
    return;
  Value values = emitMap(
      b, getShape(peak).row(), {.tiles = {peak, sum}}, [&](MapScalars in) {
        return b.select(b.equal(in[1], in[1]), b.mul(in[0], ln2), NAN);
      });
  getRows().scatter(b, values, scope[maxLogits]);
}

} // namespace mlac
