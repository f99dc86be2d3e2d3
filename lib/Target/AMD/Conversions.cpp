// Widening 8- and 4-bit floats, two at a time.

#include "lib/Target/AMD/AmdTarget.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace mlac::amd {

Value AmdTarget::widenPair(Emitter &b, Value word, int pair, FloatType from,
                           FloatType) const {
  auto call = [&](StringRef name, ValueRange operands) {
    return LLVM::CallIntrinsicOp::create(b, VectorType::get(2, b.getF32Type()),
                                         b.getStringAttr(name), operands)
        .getResults();
  };
  // One instruction reads whichever kind of FP8 is the chip's own.
  if (isCdna4OrLater() ? isa<Float8E4M3FNType>(from)
                       : isa<Float8E4M3FNUZType>(from))
    return call("llvm.amdgcn.cvt.pk.f32.fp8",
                {word, b.constant(b.getI1Type(), pair)});
  if (isCdna4OrLater() && isa<Float4E2M1FNType>(from))
    return call("llvm.amdgcn.cvt.scalef32.pk.f32.fp4",
                {word, b.f32(1), b.i32(pair)});
  return nullptr;
}

} // namespace mlac::amd
