// CDNA4's matrix instructions for FP8 and FP4, in any mix, which can apply a
// power of two to each 32 of k.

#include "lib/Target/AMD/AmdTarget.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace mlac::amd {
namespace {

constexpr int64_t kLanes = 64, kGroup = 32;

/// How an instruction takes A or B.
struct Format {
  StringRef name;
  MatrixAtom::TypeTest takes;
  int64_t bits, code;
};

constexpr Format kFormats[] = {{"fp8", MatrixAtom::isE4m3, 8, 0},
                               {"fp4", MatrixAtom::isPair, 4, 4}};

/// The lanes of a row take turns along k, `run` at a time.
MatrixAtom::Operand describeOperand(int64_t side, int64_t run) {
  int64_t turn = run * kLanes / side;
  MatrixAtom::Operand operand;
  for (int64_t row = 1; row < side; row *= 2)
    operand.lanes.emplace_back(row, 0);
  for (int64_t k = run; k < turn; k *= 2)
    operand.lanes.emplace_back(0, k);
  for (int64_t index : llvm::seq(kGroup))
    operand.elements.emplace_back(0, index / run * turn + index % run);
  return operand;
}

class ScaledMfma final : public MatrixAtom {
public:
  ScaledMfma(int64_t side, Format a, Format b)
      : MatrixAtom(
            llvm::formatv("mfma.scale.m{0}.{1}.{2}", side, a.name, b.name)
                .str(),
            {.takes = a.takes,
             .takesB = b.takes,
             .m = side,
             .k = kGroup * kLanes / side,
             .nStep = side,
             .maxN = side,
             .nShare = side,
             .accumulator = ThreadLayout(describeOperand(side, kRun).lanes, {})
                                .transpose(),
             .a = describeOperand(side, kTurnBits / a.bits),
             .b = describeOperand(side, kTurnBits / b.bits),
             .takesResults = false,
             .scaling =
                 Scaling{isE8m0, kGroup, describeOperand(side, kGroup)}}),
        formats{a, b} {}

  SmallVector<Coord> getAccumulatorElements(int64_t side) const override {
    return llvm::map_to_vector(
        llvm::seq(side * side / kLanes), [&](int64_t index) {
          return Coord(index / kRun * kRun * kLanes / side + index % kRun, 0);
        });
  }

  SmallVector<Value> multiply(Emitter &b, Type, int64_t side, Steps steps,
                              ValueRange initial) const override {
    Value acc = initial.empty()
                    ? b.pack(SmallVector(side * side / kLanes, b.f32(0)))
                    : b.pack(initial);
    std::string name = llvm::formatv(
        "llvm.amdgcn.mfma.scale.f32.{0}x{0}x{1}.f8f6f4", side, getShape().k);
    for (const auto &[first, second] : steps) {
      // A lane's 32 codes take 8 words in FP8, and 4 in FP4.
      ValueRange ofA = std::get<SmallVector<Value>>(first),
                 ofB = std::get<SmallVector<Value>>(second);
      ValueRange scaleA = ofA.drop_front(formats[0].bits),
                 scaleB = ofB.drop_front(formats[1].bits);
      // Two constant zeros select the shorter form that has no scales.
      constexpr int kOne = 127;
      Value absent = b.i32(scaleA.empty() && scaleB.empty() ? 0 : kOne);
      Value lowByte = b.i32(0);
      acc = b.call(name,
                   {b.pack(ofA.take_front(formats[0].bits)),
                    b.pack(ofB.take_front(formats[1].bits)), acc,
                    b.i32(formats[0].code), b.i32(formats[1].code), lowByte,
                    scaleA.empty() ? absent : scaleA.front(), lowByte,
                    scaleB.empty() ? absent : scaleB.front()},
                   acc.getType());
    }
    return b.unpack(acc);
  }

private:
  /// A lane's consecutive rows of D, and its consecutive bits of an operand.
  static constexpr int64_t kRun = 4, kTurnBits = 128;

  std::array<Format, 2> formats;
};

} // namespace

SmallVector<const MatrixAtom *> getScaledMfmaAtoms() {
  static const std::vector<ScaledMfma> atoms = [] {
    std::vector<ScaledMfma> all;
    for (int64_t side : {16, 32})
      for (Format a : kFormats)
        for (Format b : kFormats)
          all.emplace_back(side, a, b);
    return all;
  }();
  return SmallVector<const MatrixAtom *>(llvm::make_pointer_range(atoms));
}

} // namespace mlac::amd
