// Making f16, FP8 and FP4 in registers. Scales are worked on as exponent
// fields, which f32 and f8E8M0FNU have in common.

#include "passes/Lowering/Decode.h"
#include "passes/Lowering/GPU/Thread.h"
#include "passes/Support/FloatFields.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

static Value getPowerOfTwo(Emitter &b, Value field) {
  return b.bitcast(b.shift(field, kFractionBits), b.getF32Type());
}

static double getLimit(FloatType type) {
  return APFloat::getLargest(type.getFloatSemantics()).convertToDouble();
}

/// The largest element of each block of `unit`, which lies within a warp. NaN
/// is larger than all.
static Registers findMaxima(Emitter &b, const Thread &thread,
                            const Registers &tile, Coord unit) {
  Registers maxima =
      Registers::of(tile.shape / unit, tile.layout.coarsen(unit));
  auto takeLarger = [&](Value x, Value y) -> Value {
    return isa<FloatType>(x.getType()) ? arith::MaximumFOp::create(b, x, y)
                                       : b.max(x, y);
  };
  for (Coord element : tile.getElements()) {
    Value &max = maxima[element / unit];
    max = max ? takeLarger(max, tile[element]) : tile[element];
  }
  for (auto [bit, image] : llvm::enumerate(tile.layout.getLanes()))
    if (!image.isZero() && (image / unit).isZero())
      for (Value &max : maxima.values)
        max = takeLarger(max, thread.gpu.shuffleXor(b, max, 1 << bit));
  return maxima;
}

/// Sets all of `codes`. `getPair` emits the f32 values of two of them, just
/// before they are needed, as registers could not hold all.
static void narrow(Emitter &b, const GpuTarget &gpu, Value tile,
                   Registers &codes,
                   function_ref<SmallVector<Value>(size_t)> getPair) {
  FloatType type = getCodeType(tile);
  size_t perWord = 32 / type.getWidth(),
         count = codes.values.size() * perWord / 4;
  SmallVector<Value> words;
  for (size_t first = 0; first < count; first += perWord) {
    SmallVector<Value> values;
    for (size_t index = first; index < std::min(count, first + perWord);
         index += 2)
      values.append(getPair(index / 2));
    values.resize(perWord, b.f32(0));
    words.push_back(gpu.narrow(b, values, type));
  }
  std::ranges::copy_n(b.fromWords(words, b.getI8Type()).begin(),
                      std::ssize(codes.values), codes.values.begin());
}

/// The exponent field of the least scale that brings a magnitude, given as its
/// `bits`, within `limit`. Its inverse is a normal number too. If the magnitude
/// is not finite, nor is the scale.
static Value chooseScale(Emitter &b, Value bits, double limit) {
  constexpr int32_t kFraction = (1 << kFractionBits) - 1;
  int32_t toCarry =
      kFraction - (llvm::bit_cast<int32_t>(float(limit)) & kFraction);
  Value field = b.shift(b.add(bits, toCarry), -kFractionBits);
  return b.select(
      b.less(bits, kNotFiniteField << kFractionBits),
      b.min(b.max(b.sub(field, std::ilogb(limit)), 1), 2 * kBias - 1),
      kNotFiniteField);
}

SmallVector<Registers, 2> emitEncode(Emitter &b, const Thread &thread,
                                     EncodeOp op, const Registers &tile) {
  SmallVector<Registers, 2> results{Registers::of(op.getCodes())};
  Registers inverses;
  Coord group;
  if (Value result = op.getScales()) {
    Registers magnitudes = tile;
    for (Value &value : magnitudes.values)
      value = math::AbsFOp::create(b, b.convert(value, b.getF32Type()));
    group = tile.shape / getShape(result);
    inverses = findMaxima(b, thread, magnitudes, group);
    Registers &scales = results.emplace_back(inverses);
    for (auto [scale, inverse] : llvm::zip(scales.values, inverses.values)) {
      Value bits = b.bitAnd(b.bitcast(scale, b.getI32Type()), INT32_MAX);
      Value field = chooseScale(b, bits, getLimit(getCodeType(op.getCodes())));
      inverse = getPowerOfTwo(b, b.sub(b.i32(2 * kBias), field));
      scale = getElementTypeOrSelf(result).isF32()
                  ? getPowerOfTwo(b, field)
                  : b.convert(field, b.getI8Type());
    }
  }
  SmallVector<Coord> elements = tile.getElements();
  FloatType type = getCodeType(op.getCodes());
  auto divide = [&](Coord element) {
    Value value = b.convert(tile[element], b.getF32Type());
    if (op.getScales())
      value = b.mul(value, inverses[element / group]);
    // Where there is no code for NaN, the scale carries it.
    return APFloat::semanticsHasNaN(type.getFloatSemantics())
               ? value
               : b.select(b.isFinite(value), value, 0.0);
  };
  if (type.isF16()) {
    for (Coord element : elements)
      results.front()[element] = b.convert(divide(element), type);
    return results;
  }
  narrow(b, thread.gpu, op.getCodes(), results.front(), [&](size_t pair) {
    return llvm::map_to_vector(
        ArrayRef(elements).drop_front(2 * pair).take_front(2), divide);
  });
  return results;
}

SmallVector<Registers, 2> emitTranscode(Emitter &b, const Thread &thread,
                                        TranscodeOp op, Slot codes,
                                        Slot scales) {
  Registers values = Registers::of(op.getValues());
  auto read = [&](Slot slot, Coord unit) {
    Registers tile =
        Registers::of(values.shape / unit, values.layout.coarsen(unit));
    emitRead(b, thread, slot, {}, tile);
    return tile;
  };
  FloatType from = getCodeType(op.getCodes()), to = getCodeType(op.getValues());
  Coord group(1, mla::kMxGroup), block(mla::kMxGroup, 1);
  Registers fields = read(scales, group);
  for (Value &field : fields.values)
    field = b.zeroExtend(field, b.getI32Type());
  Registers tops = findMaxima(b, thread, fields, block);
  for (Value &top : tops.values)
    top = b.max(b.sub(top, std::ilogb(getLimit(to) / getLimit(from))), 0);

  auto factors = llvm::map_to_vector(fields.getElements(), [&](Coord element) {
    Value field = b.add(b.sub(fields[element], tops[element / block]), kBias);
    Value factor = getPowerOfTwo(b, b.max(field, 0));
    return b.pack({factor, factor});
  });
  SmallVector<Value> words = b.toWords(read(codes, {1, 2}).values);
  narrow(b, thread.gpu, op.getValues(), values, [&](size_t pair) {
    constexpr int kPairsPerWord = 4;
    Value factor = factors[2 * pair / mla::kMxGroup];
    Value exact = widenPair(b, thread.gpu, words[pair / kPairsPerWord],
                            int(pair % kPairsPerWord), from, b.getBF16Type());
    return b.unpack(b.mul(b.convert(exact, factor.getType()), factor));
  });
  for (Value &top : tops.values)
    top = b.convert(top, b.getI8Type());
  return {values, tops};
}

} // namespace mlac
