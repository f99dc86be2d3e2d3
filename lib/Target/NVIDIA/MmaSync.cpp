// The matrix instruction of one warp, m16n8, with all operands in registers.

#include "lib/Target/NVIDIA/InlinePtx.h"
#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {

SmallVector<Coord, 8> getFragmentElements(int64_t columns) {
  SmallVector<Coord, 8> elements;
  for (int64_t first = 0; first < columns; first += 8)
    elements.append({{0, first}, {0, first + 1}, {8, first}, {8, first + 1}});
  return elements;
}

MatrixAtom::Operand describeOperand(int64_t rows, int64_t elementBytes) {
  int64_t run = 4 / elementBytes;
  MatrixAtom::Operand operand{{{0, run}, {0, 2 * run}, {1, 0}, {2, 0}, {4, 0}}};
  for (int64_t first : {int64_t(0), 4 * run})
    for (int64_t row = 0; row < rows; row += 8)
      for (int64_t index : llvm::seq(run))
        operand.elements.emplace_back(row, first + index);
  return operand;
}

/// MLIR's op has no FP8 form.
static SmallVector<Value> multiplyFp8(Emitter &b, ValueRange lhs,
                                      ValueRange rhs, ValueRange acc) {
  return getFields(b,
                   b.call("llvm.nvvm.mma.m16n8k32.row.col.f32.e4m3.e4m3.f32",
                          llvm::to_vector(llvm::concat<Value>(lhs, rhs, acc)),
                          getStructType(acc.getTypes())));
}

/// The op takes bf16 as words, but f16 as pairs.
static SmallVector<Value> getOperands(Emitter &b, Type element,
                                      const Fragment &fragment) {
  SmallVector<Value> operands = std::get<SmallVector<Value>>(fragment);
  if (element.isF16())
    for (Value &word : operands)
      word = b.createOrFold<LLVM::BitcastOp>(VectorType::get(2, element), word);
  return operands;
}

/// `acc` plus one instruction's product. If `acc` is empty, the product alone.
static SmallVector<Value> multiplyOnce(Emitter &b, Type element,
                                       const Fragment &ofA, const Fragment &ofB,
                                       SmallVector<Value> acc) {
  using namespace NVVM;
  if (acc.empty())
    acc.assign(getFragmentElements(8).size(), b.f32(0));
  SmallVector<Value> lhs = getOperands(b, element, ofA);
  SmallVector<Value> rhs = getOperands(b, element, ofB);
  if (!MatrixAtom::isHalf(element))
    return multiplyFp8(b, lhs, rhs, acc);
  MMATypes type = element.isBF16() ? MMATypes::bf16 : MMATypes::f16;
  return getFields(
      b, MmaOp::create(b, getStructType(ValueRange(acc).getTypes()), lhs, rhs,
                       acc, {16, 8, 16}, /*b1Op=*/std::nullopt,
                       /*intOverflow=*/std::nullopt, std::array{type, type},
                       std::array{MMALayout::row, MMALayout::col}));
}

/// One half of an FP8 fragment's k, as an f16 fragment. That permutes k, but in
/// the same way for A and B.
static Fragment widenHalf(Emitter &b, const Fragment &fragment, size_t half) {
  ArrayRef<Value> words = std::get<SmallVector<Value>>(fragment);
  words = words.slice(half * words.size() / 2, words.size() / 2);
  SmallVector<Value> pairs;
  for (int pair : {0, 1})
    for (Value word : words)
      pairs.push_back(widenE4m3ToF16(b, word, pair));
  return pairs;
}

namespace {

class MmaSync final : public MatrixAtom {
public:
  MmaSync(StringRef name, TypeTest takes, int64_t elementBytes,
          bool hasNarrowAccumulator = false)
      : MatrixAtom(name, {.takes = takes,
                          .m = 16,
                          .k = 32 / elementBytes,
                          .nStep = 8,
                          .maxN = 8,
                          .nShare = 8,
                          .accumulator = {kFragmentLanes, {}},
                          .a = describeOperand(16, elementBytes),
                          .b = describeOperand(8, elementBytes),
                          .takesResults = elementBytes == 2,
                          .hasNarrowAccumulator = hasNarrowAccumulator}) {}

  SmallVector<Coord> getAccumulatorElements(int64_t n) const override {
    return getFragmentElements(n);
  }

  SmallVector<Value> multiply(Emitter &b, Type element, int64_t n, Steps steps,
                              ValueRange initial) const override {
    SmallVector<Value> acc(initial);
    for (const auto &[ofA, ofB] : steps)
      acc = multiplyOnce(b, element, ofA, ofB, acc);
    return acc;
  }
};

class Widening final : public MatrixAtom {
public:
  using MatrixAtom::MatrixAtom;

  SmallVector<Coord> getAccumulatorElements(int64_t n) const override {
    return getFragmentElements(n);
  }

  SmallVector<Value> multiply(Emitter &b, Type, int64_t, Steps steps,
                              ValueRange initial) const override {
    SmallVector<Value> acc(initial);
    for (const auto &[ofA, ofB] : steps)
      for (size_t half : {0, 1}) {
        Fragment wideA = widenHalf(b, ofA, half);
        acc = multiplyOnce(b, b.getF16Type(), wideA, widenHalf(b, ofB, half),
                           acc);
      }
    return acc;
  }
};

} // namespace

std::unique_ptr<MatrixAtom> makeWideningAtom(const MatrixAtom &fp8) {
  MatrixAtom::Shape shape = fp8.getShape();
  shape.maxN = 8;
  shape.b = describeOperand(8, 1);
  shape.readsShared = shape.hasNarrowAccumulator = false;
  shape.widens = true;
  return std::make_unique<Widening>("mma.sync.widening", std::move(shape));
}

SmallVector<const MatrixAtom *> getMmaSyncAtoms(int generation) {
  constexpr int kAda = 89;
  static const MmaSync half("mma.sync", MatrixAtom::isHalf, 2),
      fp8("mma.sync.fp8", MatrixAtom::isE4m3, 1),
      shortFp8(fp8.getName(), MatrixAtom::isE4m3, 1,
               /*hasNarrowAccumulator=*/true);
  static const auto widening = makeWideningAtom(shortFp8);
  if (generation < kAda)
    return {&half};
  if (generation == kAda)
    return {&half, &shortFp8, widening.get()};
  return {&half, &fp8};
}

} // namespace mlac::nvidia
