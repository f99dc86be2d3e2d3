#include "passes/Tiling/Merge.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

Part emitMerge(Emitter &b, MergeShape shape, Value count, bool hasPeak,
               function_ref<Part(Value number)> load) {
  auto perRow = [&](ArrayRef<Value> inputs,
                    function_ref<Value(MapScalars)> body) {
    return emitMap(b, shape.rows, {.tiles = llvm::to_vector<2>(inputs)}, body);
  };
  auto emitBody = [&](Value first, Emitter::State carried) {
    SmallVector<Part> parts{{carried[0], carried[1], carried[2]}};
    for (int64_t index : llvm::seq(shape.partsAtOnce))
      parts.push_back(load(b.add(first, index)));
    auto takeLargest = [&](Value first, Value Part::*field) {
      for (const Part &part : llvm::drop_begin(parts))
        first = perRow({first, part.*field},
                       [&](MapScalars in) { return b.max(in[0], in[1]); });
      return first;
    };
    Value max = takeLargest(carried[0], &Part::max);

    Value sum = emitFill(b, shape.rows, 0);
    Value values = emitFill(b, {shape.rows, shape.columns}, 0);
    auto addWeighted = [&](MapScalars in) {
      return math::FmaOp::create(b, b.convert(in[1], b.getF32Type()), in[2],
                                 in[0]);
    };
    for (const Part &part : parts) {
      // Subtracting -inf from -inf would give NaN.
      Value weight = perRow({part.max, max}, [&](MapScalars in) {
        Value shift = b.max(in[1], std::numeric_limits<float>::lowest());
        return math::Exp2Op::create(b, b.sub(in[0], shift));
      });
      sum = perRow({sum, part.sum, weight}, addWeighted);
      if (part.scales)
        weight = perRow({weight, part.scales},
                        [&](MapScalars in) { return b.mul(in[0], in[1]); });
      values = emitMap(b, getShape(values),
                       {.tiles = {values, part.values}, .rows = {weight}},
                       addWeighted);
    }
    llvm::copy(ArrayRef({max, sum, values}), carried.begin());
    if (hasPeak)
      carried.back() = takeLargest(carried.back(), &Part::peak);
  };
  SmallVector<Value> initial{emitFill(b, shape.rows, -kInfinity),
                             emitFill(b, shape.rows, 0),
                             emitFill(b, {shape.rows, shape.columns}, 0)};
  if (hasPeak)
    initial.push_back(emitFill(b, shape.rows, -kInfinity));
  ValueRange last =
      b.loop(b.i32(0), count, shape.partsAtOnce, initial, emitBody);
  return {last[0], last[1], last[2], hasPeak ? last[3] : Value()};
}

void writeOut(Emitter &b, const Scope &scope, const Results &results,
              const Part &merged, Value sinks, Results::RowsFn getRows,
              Value column) {
  Value factor = emitMap(
      b, getShape(sinks).row(), {.tiles = {merged.max, merged.sum, sinks}},
      [&](MapScalars in) { return results.getFactor(b, in[0], in[1], in[2]); });
  Value values = emitScaledRows(b, merged.values, factor);
  results.writeOut(b, scope, values, getRows, column);
}

} // namespace mlac
