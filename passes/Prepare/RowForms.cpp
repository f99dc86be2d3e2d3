// `mla.rope` and `mla.quantize`, for one row.

#include "dialect/MLA/RowProgram.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "passes/Prepare/Decompose.h"
#include "passes/Prepare/RowExpression.h"
#include "passes/Support/Encode.h"

using namespace mlir;

namespace mlac {

static Value emitWidened(Emitter &b, Value row) {
  if (getElementTypeOrSelf(row).isF32())
    return row;
  return mapVectors(
      b, row, [&](ValueRange in) { return b.convert(in[0], b.getF32Type()); });
}

Value emitRope(Emitter &b, mla::RopeOp op, Value row, Value position) {
  int64_t pairs = op.getRotatedWidth() / 2;
  int64_t distance = op.getHalves() ? pairs : 1;
  Value wide = emitWidened(b, row);
  Value partners = mla::SwapFeaturesOp::create(b, wide, distance);
  position = b.toIndex(position);
  Value isListed =
      b.inRange(position, b.createOrFold<tensor::DimOp>(op.getTable(), 0));
  return mapVectors(b, {row, wide, partners}, [&](ValueRange in) {
    Value feature =
        b.toI32(mla::CoordinateOp::create(b, mla::Coordinate::Feature));
    Value column = b.sub(feature, op.getFirstRotated());
    Value pair = op.getHalves() ? b.rem(column, pairs) : b.div(column, 2);
    auto look = [&](Value entry) {
      return b.convert(
          tensor::ExtractOp::create(b, op.getTable(),
                                    ValueRange{position, b.toIndex(entry)}),
          b.getF32Type());
    };
    Value cosine = b.select(isListed, look(pair), NAN);
    Value sine = look(b.add(pair, pairs));
    Value isFirst = b.equal(b.bitAnd(column, distance), 0);
    Value negated = arith::NegFOp::create(b, sine);
    sine = op.getInverse() ? b.select(isFirst, sine, negated)
                           : b.select(isFirst, negated, sine);
    Value rotated = math::FmaOp::create(b, in[2], sine, b.mul(in[1], cosine));
    return b.select(b.inRange(column, 2 * pairs),
                    b.convert(rotated, in[0].getType()), in[0]);
  });
}

bool canQuantizeRows(mla::QuantizeOp op) {
  mla::FormatAttr format = op.getStorage().getFormat();
  mla::SegmentAttr segment = format.getSegments().front();
  mla::ScaleAttr scale = segment.getScale();
  if (op.getTensorScale() || format.getSegments().size() > 1 ||
      segment.getType().getWidth() != 8)
    return false;
  return !scale ||
         (scale.getApart() && !scale.getInterleaved() &&
          mla::kWidthGranule % scale.getGroup() == 0 &&
          getElementTypeOrSelf(op.getScales()).getIntOrFloatBitWidth() ==
              scale.getType().getWidth());
}

SmallVector<Value> emitQuantize(Emitter &b, mla::QuantizeOp op, Value row) {
  mla::SegmentAttr segment = op.getStorage().getFormat().getSegments().front();
  mla::ScaleAttr scale = segment.getScale();
  Type f32 = b.getF32Type();
  Value values = mapVectors(b, row, [&](ValueRange in) {
    return b.finiteOrNaN(b.convert(in[0], f32));
  });
  Value scales;
  if (scale) {
    Value magnitudes = mapVectors(b, values, [&](ValueRange in) {
      return math::AbsFOp::create(b, in[0]);
    });
    Value amax = mla::ReduceOp::create(
        b, RankedTensorType::get(segment.getWidth() / scale.getGroup(), f32),
        mla::Reduction::Max, magnitudes);
    // A group of only NaN has an `amax` of 0.
    scales = mapVectors(b, amax, [&](ValueRange in) {
      return emitScale(b, segment, b.max(in[0], 0.0));
    });
    // The inverse of a power of two is exact, and saves a division each.
    bool isPower =
        scale.getPowerOfTwo() || isa<Float8E8M0FNUType>(scale.getType());
    Value factors =
        !isPower ? scales : mapVectors(b, scales, [&](ValueRange in) {
          return emitPowerOver(b, 0, in[0]);
        });
    values = mapVectors(b, {values, factors}, [&](ValueRange in) {
      return isPower ? b.mul(in[0], in[1])
                     : emitUnscaledSaturating(b, in[0], in[1]);
    });
  }
  auto store = [&](Value vector, Value tensor,
                   function_ref<Value(Value)> getBits) {
    return mapVectors(b, vector, [&](ValueRange in) {
      return b.createOrFold<arith::BitcastOp>(getElementTypeOrSelf(tensor),
                                              getBits(in[0]));
    });
  };
  Value codes = mla::NarrowOp::create(
      b, RankedTensorType::get(segment.getWidth(), segment.getType()), values);
  SmallVector<Value> results{
      store(codes, op.getCodes(), [](Value code) { return code; })};
  if (scale)
    results.push_back(store(scales, op.getScales(), [&](Value own) {
      return b.convert(emitScaleCode(b, scale, own),
                       b.getIntegerType(scale.getType().getWidth()));
    }));
  return results;
}

} // namespace mlac
