// Converting 8- and 4-bit floats, two at a time. One instruction serves
// whichever kind of FP8 is the chip's own.

#include "lib/Target/AMD/AmdTarget.h"

using namespace mlir;

namespace mlac::amd {

bool AmdTarget::narrowsTo(FloatType type) const {
  return isCdna4OrLater() ? isa<Float8E4M3FNType, Float4E2M1FNType>(type)
                          : isa<Float8E4M3FNUZType>(type);
}

Value AmdTarget::widenPair(Emitter &b, Value word, int pair, FloatType from,
                           FloatType) const {
  if (!narrowsTo(from))
    return nullptr;
  auto type = VectorType::get(2, b.getF32Type());
  if (from.getWidth() == 8)
    return b.call("llvm.amdgcn.cvt.pk.f32.fp8",
                  {word, b.constant(b.getI1Type(), pair)}, type);
  return b.call("llvm.amdgcn.cvt.scalef32.pk.f32.fp4",
                {word, b.f32(1), b.i32(pair)}, type);
}

Value AmdTarget::narrow(Emitter &b, ValueRange values, FloatType to) const {
  Value word = b.i32(0);
  for (size_t pair : llvm::seq(values.size() / 2)) {
    Value low = values[2 * pair], high = values[2 * pair + 1];
    word = to.getWidth() == 8
               ? b.call("llvm.amdgcn.cvt.pk.fp8.f32",
                        {low, high, word, b.constant(b.getI1Type(), pair)},
                        word.getType())
               : b.call("llvm.amdgcn.cvt.scalef32.pk.fp4.f32",
                        {word, low, high, b.f32(1), b.i32(int64_t(pair))},
                        word.getType());
  }
  return word;
}

} // namespace mlac::amd
