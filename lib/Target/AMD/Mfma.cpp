// The 16x16 matrix instructions of one wave. A result has the layout of a B, so
// a swapped MMA can feed the next one without leaving registers.

#include "lib/Target/AMD/AmdTarget.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;

namespace mlac::amd {

constexpr int64_t kSide = 16, kRun = 4;

/// A lane holds runs of `run` consecutive k. The instructions have one run to a
/// lane; more permute k alike in A and B, which leaves the sum as it was.
static MatrixAtom::Operand describeOperand(int64_t k, int64_t run) {
  MatrixAtom::Operand operand{
      {{1, 0}, {2, 0}, {4, 0}, {8, 0}, {0, run}, {0, 2 * run}}};
  for (int64_t first = 0; first < k; first += 4 * run)
    for (int64_t index : llvm::seq(run))
      operand.elements.emplace_back(0, first + index);
  return operand;
}

template <typename OpT>
static Value emit(Emitter &b, Type element,
                  const std::pair<Fragment, Fragment> &step, Value acc) {
  SmallVector<Value> operands;
  for (const Fragment *fragment : {&step.first, &step.second}) {
    const auto &words = std::get<SmallVector<Value>>(*fragment);
    // Eight bytes of FP8 are one integer.
    operands.push_back(b.bitcast(
        b.pack(words), element.isInteger(64)
                           ? element
                           : VectorType::get(2 * words.size(), element)));
  }
  // No lanes' operands are broadcast.
  Value none = b.i32(0);
  operands.append({acc, none, none, none});
  return OpT::create(b, acc.getType(), operands);
}

namespace {

class Mfma final : public MatrixAtom {
public:
  Mfma(StringRef name, int64_t k, int64_t run, TypeTest takes = isHalf)
      : MatrixAtom(
            name,
            {.takes = takes,
             .m = kSide,
             .k = k,
             .nStep = kSide,
             .maxN = kSide,
             .nShare = kSide,
             .accumulator =
                 ThreadLayout(describeOperand(k, kRun).lanes, {}).transpose(),
             .a = describeOperand(k, run),
             .b = describeOperand(k, run),
             .takesResults = run == kRun}) {}

  SmallVector<Coord> getAccumulatorElements(int64_t) const override {
    return {{0, 0}, {1, 0}, {2, 0}, {3, 0}};
  }

  SmallVector<Value> multiply(Emitter &b, Type element, int64_t, Steps steps,
                              ValueRange initial) const override {
    using namespace ROCDL;
    Value acc =
        initial.empty() ? b.pack(SmallVector(kRun, b.f32(0))) : b.pack(initial);
    bool isLong = getShape().k > kSide;
    for (const auto &step : steps) {
      if (!isHalf(element))
        acc = emit<mfma_f32_16x16x32_fp8_fp8>(b, b.getI64Type(), step, acc);
      else if (element.isF16())
        acc = isLong ? emit<mfma_f32_16x16x32_f16>(b, element, step, acc)
                     : emit<mfma_f32_16x16x16f16>(b, element, step, acc);
      else
        acc = isLong ? emit<mfma_f32_16x16x32_bf16>(b, element, step, acc)
                     : emit<mfma_f32_16x16x16bf16_1k>(b, b.getI16Type(), step,
                                                      acc);
    }
    return b.unpack(acc);
  }
};

} // namespace

ArrayRef<const MatrixAtom *> getMfmaAtoms(bool isCdna4OrLater) {
  static const Mfma longer("mfma.k32", 2 * kSide, 2 * kRun),
      permuted("mfma.k32.permuted", 2 * kSide, kRun),
      shorter("mfma.k16", kSide, kRun);
  // One instruction, whose elements each generation reads in its own way.
  static const Mfma fn("mfma.fp8", 2 * kSide, 2 * kRun, MatrixAtom::isE4m3),
      fnuz("mfma.fp8", 2 * kSide, 2 * kRun,
           [](Type type) { return isa<Float8E4M3FNUZType>(type); });
  static const MatrixAtom *const cdna3[] = {&shorter, &fnuz};
  static const MatrixAtom *const cdna4[] = {&longer, &permuted, &shorter, &fn};
  return isCdna4OrLater ? ArrayRef(cdna4) : ArrayRef(cdna3);
}

} // namespace mlac::amd
