// Blackwell's matrix instruction. One thread issues it, with A and B in shared
// memory, and D and any scales in tensor memory.

#include "lib/Target/NVIDIA/Descriptors.h"
#include "lib/Target/NVIDIA/NvidiaTarget.h"

using namespace mlir;

namespace mlac::nvidia {
namespace {

class Tcgen05 final : public MatrixAtom {
public:
  Tcgen05(StringRef name, int64_t m, TypeTest takes, int64_t bits,
          std::optional<Scaling> scaling = {})
      : MatrixAtom(name, {.takes = takes,
                          .m = m,
                          .k = 256 / bits,
                          .nStep = 16,
                          .maxN = 256,
                          .nShare = 16,
                          .accumulator = {kFragmentLanes,
                                          {Coord(m / 4, 0), Coord(m / 2, 0)}},
                          .readsShared = true,
                          .readsAcrossRows = bits == 16,
                          .isIssued = true,
                          .scaling = std::move(scaling)}) {}

  /// A warp has its rows in bands of 16.
  SmallVector<Coord> getAccumulatorElements(int64_t n) const override {
    SmallVector<Coord> elements;
    for (int64_t band = 0; band < getShape().m / getWarps(); band += 16)
      for (Coord element : getFragmentElements(n))
        elements.push_back(element + Coord(band, 0));
    return elements;
  }

  void issue(Emitter &b, Type element, int64_t n, Steps steps, Value column,
             Value accumulates) const override {
    auto describe = [&](const Fragment &first) {
      return Descriptors(b, std::get<SharedFragment>(first), element,
                         Descriptors::Tcgen05);
    };
    Descriptors as = describe(steps.front().first),
                bs = describe(steps.front().second);
    for (const auto &step : steps) {
      const auto &lhs = std::get<SharedFragment>(step.first);
      const auto &rhs = std::get<SharedFragment>(step.second);
      SmallVector<Value> operands{
          pointToTensorMemory(b, column), as.get(lhs), bs.get(rhs),
          b.i32(describeInstruction(element, n, lhs, rhs)),
          std::exchange(accumulates, b.constant(b.getI1Type(), 1))};
      // LLVM numbers the kinds f16, tf32 and f8f6f4.
      if (!getShape().scaling)
        operands.push_back(b.i32(isHalf(element) ? 0 : 2));
      else
        for (const SharedFragment *side : {&lhs, &rhs})
          operands.push_back(pointToTensorMemory(b, b.i32(side->scaleColumn)));
      Value blocks = b.i32(1), collector = b.i32(0);
      operands.append({blocks, collector});
      b.call(getIntrinsic(), operands);
    }
  }

private:
  StringRef getIntrinsic() const {
    if (!getShape().scaling)
      return "llvm.nvvm.tcgen05.mma.shared";
    return getShape().scaling->takes == isE8m0
               ? "llvm.nvvm.tcgen05.mma.shared.mxf4.block_scale.block32"
               : "llvm.nvvm.tcgen05.mma.shared.mxf4nvf4.block_scale.block16";
  }

  int64_t describeInstruction(Type element, int64_t n, const SharedFragment &a,
                              const SharedFragment &b) const {
    enum Field {
      SumsInF32 = 4,
      ScaleByteOfB = 4,
      TypeOfA = 7,
      TypeOfB = 10,
      TransposesA = 15,
      TransposesB = 16,
      EighthOfN = 17,
      ScalesAreE8m0 = 23,
      SixteenthOfM = 24,
      ScaleByteOfA = 29
    };
    // Within its kind, f16 and e4m3 are each the first type.
    int64_t type = element.isBF16() || isPair(element);
    int64_t bits = type << TypeOfA | type << TypeOfB |
                   (a.reductionAxis == 0) << TransposesA |
                   (b.reductionAxis == 0) << TransposesB | n / 8 << EighthOfN |
                   getShape().m / 16 << SixteenthOfM;
    if (!getShape().scaling)
      return bits | 1 << SumsInF32;
    return bits | a.scaleByte << ScaleByteOfA | b.scaleByte << ScaleByteOfB |
           (getShape().scaling->takes == isE8m0) << ScalesAreE8m0;
  }
};

} // namespace

ArrayRef<const MatrixAtom *> getTcgen05Atoms() {
  using Atom = MatrixAtom;
  // With 64 rows, an instruction takes as long as with 128.
  static const Tcgen05 half("tcgen05", 128, Atom::isHalf, 16),
      shortHalf("tcgen05.m64", 64, Atom::isHalf, 16),
      fp8("tcgen05.fp8", 128, Atom::isE4m3, 8),
      shortFp8("tcgen05.m64.fp8", 64, Atom::isE4m3, 8),
      mx("tcgen05.mx", 128, Atom::isPair, 4, Atom::Scaling{Atom::isE8m0, 32}),
      nv("tcgen05.nv", 128, Atom::isPair, 4, Atom::Scaling{Atom::isE4m3, 16});
  static const MatrixAtom *const atoms[] = {&half,     &shortHalf, &fp8,
                                            &shortFp8, &mx,        &nv};
  return atoms;
}

} // namespace mlac::nvidia
