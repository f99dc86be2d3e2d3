#include "lib/Target/AMD/AmdTarget.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;

namespace mlac::amd {

Value AmdTarget::getThreadId(Emitter &b) const {
  return ROCDL::ThreadIdXOp::create(b, b.getI32Type());
}

/// Dies take workgroups in turn, and each has its own L2. Neighbouring blocks
/// read the same rows, so each die gets a run of consecutive ones.
Value AmdTarget::getBlockId(Emitter &b) const {
  constexpr int64_t kDies = 8;
  Value workgroup = ROCDL::BlockIdXOp::create(b, b.getI32Type());
  Value count = getBlockCount(b), die = b.rem(workgroup, kDies);
  Value first =
      b.add(b.mul(die, b.div(count, kDies)), b.min(die, b.rem(count, kDies)));
  return b.add(first, b.div(workgroup, kDies));
}

/// The grid's size is the first of the hidden arguments that a launch adds.
Value AmdTarget::getBlockCount(Emitter &b) const {
  constexpr unsigned kConstantSpace = 4;
  auto arguments = LLVM::CallIntrinsicOp::create(
      b, b.getType<LLVM::LLVMPointerType>(kConstantSpace),
      b.getStringAttr("llvm.amdgcn.implicitarg.ptr"), ValueRange());
  return LLVM::LoadOp::create(b, b.getI32Type(), arguments.getResults());
}

Value AmdTarget::makeUniform(Emitter &b, Value value) const {
  return ROCDL::ReadfirstlaneOp::create(b, value.getType(), value);
}

/// Exchanges within a row of 16 lanes, which an ALU instruction can do as it
/// reads its operand.
static Value exchangeInRow(Emitter &b, Value word, int mask) {
  constexpr int kRotateRight = 0x120, kHalfMirror = 0x141, kAllRows = 0xF;
  auto move = [&](Value from, int control) -> Value {
    return ROCDL::DPPUpdateOp::create(b, from.getType(), from, from, control,
                                      kAllRows, kAllRows, /*boundCtrl=*/true);
  };
  auto permuteQuad = [&](Value from, int quadMask) {
    int control = 0;
    for (int lane : llvm::seq(4))
      control |= (lane ^ quadMask) << 2 * lane;
    return move(from, control);
  };
  if (mask == 8)
    return move(word, kRotateRight + 8);
  // Mirroring flips the three low bits; then two of them are flipped back.
  return mask == 4 ? permuteQuad(move(word, kHalfMirror), 3)
                   : permuteQuad(word, mask);
}

/// Swaps the upper rows of one copy of `word` with the lower rows of another.
template <typename OpT>
static Value swapRows(Emitter &b, Value word, Value isLower) {
  Type type = word.getType();
  Value both = OpT::create(
      b, LLVM::LLVMStructType::getLiteral(b.getContext(), {type, type}), word,
      word, /*fi=*/false, /*boundControl=*/false);
  Value lower = LLVM::ExtractValueOp::create(b, both, int64_t(0));
  Value upper = LLVM::ExtractValueOp::create(b, both, int64_t(1));
  return b.select(isLower, upper, lower);
}

Value AmdTarget::shuffleXor(Emitter &b, Value value, int mask) const {
  Value word = b.toWords(value).front();
  if (mask < 16) {
    word = exchangeInRow(b, word, mask);
  } else if (isCdna4OrLater()) {
    Value isLower = b.equal(b.bitAnd(getThreadId(b), mask), 0);
    word = mask == 16 ? swapRows<ROCDL::Permlane16SwapOp>(b, word, isLower)
                      : swapRows<ROCDL::Permlane32SwapOp>(b, word, isLower);
  } else {
    Value lane = b.rem(b.bitXor(getThreadId(b), mask), getLimits().warpSize);
    word = ROCDL::DsBpermuteOp::create(b, word.getType(), b.mul(lane, 4), word);
  }
  return b.fromWords(word, value.getType()).front();
}

} // namespace mlac::amd
