// Hopper's asynchronous matrix instruction: four warps, B in shared memory.

#include "lib/Target/NVIDIA/Descriptors.h"
#include "lib/Target/NVIDIA/InlinePtx.h"
#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {

static Descriptors describe(Emitter &b, const Fragment &first, Type element) {
  return {b, std::get<SharedFragment>(first), element, Descriptors::Wgmma};
}

/// Emits `steps`, whose operands are all in shared memory.
static SmallVector<Value> multiplyShared(Emitter &b, Type element,
                                         ValueRange acc, bool accumulate,
                                         MatrixAtom::Steps steps) {
  using namespace NVVM;
  Value packed = LLVM::PoisonOp::create(b, getStructType(acc.getTypes()));
  for (auto [index, value] : llvm::enumerate(acc))
    packed = LLVM::InsertValueOp::create(b, packed, value, int64_t(index));
  auto shape = MMAShapeAttr::get(b.getContext(), 64, int(2 * acc.size()),
                                 ptx::getWgmmaDepth(element));
  WGMMATypes type = MatrixAtom::isE4m3(element) ? WGMMATypes::e4m3
                    : element.isBF16()          ? WGMMATypes::bf16
                                                : WGMMATypes::f16;
  Descriptors as = describe(b, steps.front().first, element);
  Descriptors bs = describe(b, steps.front().second, element);
  for (const auto &step : steps) {
    const auto &lhs = std::get<SharedFragment>(step.first);
    const auto &rhs = std::get<SharedFragment>(step.second);
    Value descriptorA = as.get(lhs), descriptorB = bs.get(rhs);
    packed = WgmmaMmaAsyncOp::create(
        b, packed.getType(), packed, descriptorA, descriptorB, shape, type,
        type, WGMMATypes::f32,
        std::exchange(accumulate, true) ? WGMMAScaleOut::one
                                        : WGMMAScaleOut::zero,
        WGMMAScaleIn::one, WGMMAScaleIn::one,
        lhs.reductionAxis == 1 ? MMALayout::row : MMALayout::col,
        rhs.reductionAxis == 1 ? MMALayout::col : MMALayout::row,
        /*satfinite=*/nullptr);
  }
  return getFields(b, packed);
}

static MatrixAtom::Shape describeShape(MatrixAtom::TypeTest takes,
                                       int64_t elementBytes) {
  return {.takes = takes,
          .m = 64,
          .k = 32 / elementBytes,
          .nStep = 8,
          .maxN = 256,
          .nShare = SharedLayout::kLineBytes / 2,
          .accumulator = {kFragmentLanes, {Coord(16, 0), Coord(32, 0)}},
          .a = describeOperand(16, elementBytes),
          .readsShared = true,
          .takesResults = elementBytes == 2,
          .readsAcrossRows = elementBytes == 2,
          .hasNarrowAccumulator = elementBytes == 1};
}

/// Makes neighbours of the two rows that a lane has of each 16.
static void pairRows(MutableArrayRef<Coord> places) {
  for (Coord &place : places)
    place[0] = place.row() % 8 * 2 + place.row() / 8;
}

/// The instruction cannot transpose FP8, so such an A goes through registers.
/// It arrives there with its rows paired, and so does D.
static MatrixAtom::Shape addTransposing(MatrixAtom::Shape shape) {
  SmallVector<Coord> lanes(shape.accumulator.getLanes());
  pairRows(lanes);
  pairRows(shape.a.lanes);
  pairRows(shape.a.elements);
  shape.accumulator = {lanes, shape.accumulator.getWarps()};
  shape.loadsA = shape.transposesA = true;
  return shape;
}

/// The instruction for 16 bits, with an A that is FP8 until it is in registers.
static MatrixAtom::Shape describeMixedShape() {
  MatrixAtom::Shape shape = describeShape(MatrixAtom::isE4m3, 2);
  shape.takesB = MatrixAtom::isHalf;
  shape.loadsA = true;
  return shape;
}

namespace {

class Wgmma final : public MatrixAtom {
public:
  using MatrixAtom::MatrixAtom;

  SmallVector<Coord> getAccumulatorElements(int64_t n) const override {
    SmallVector<Coord> elements = getFragmentElements(n);
    if (getShape().transposesA)
      pairRows(elements);
    return elements;
  }

  void begin(Emitter &b, ArrayRef<Value *> registers) const override {
    SmallVector<Value> values(llvm::make_pointee_range(registers));
    for (auto [to, from] : llvm::zip(registers, ptx::fenceWgmma(b, values)))
      *to = from;
  }

  SmallVector<Value> multiply(Emitter &b, Type element, int64_t n, Steps steps,
                              ValueRange initial) const override {
    bool accumulate = !initial.empty();
    SmallVector<Value> acc(initial);
    if (!accumulate)
      acc.assign(n / 2, LLVM::UndefOp::create(b, b.getF32Type()));
    if (std::holds_alternative<SharedFragment>(steps.front().first))
      return multiplyShared(b, element, acc, accumulate, steps);
    Descriptors bs = describe(b, steps.front().second, element);
    for (const auto &step : steps) {
      const auto &rhs = std::get<SharedFragment>(step.second);
      acc = ptx::wgmmaFromRegisters(
          b, element, acc, std::exchange(accumulate, true),
          std::get<SmallVector<Value>>(step.first), bs.get(rhs),
          /*transposeB=*/rhs.reductionAxis == 0);
    }
    return acc;
  }

  void end(Emitter &b) const override {
    NVVM::WgmmaGroupSyncAlignedOp::create(b);
  }

  SmallVector<Value> await(Emitter &b, int64_t pending,
                           ValueRange results) const override {
    return ptx::waitWgmma(b, pending, results);
  }
};

} // namespace

ArrayRef<const MatrixAtom *> getWgmmaAtoms() {
  static const Wgmma half("wgmma", describeShape(MatrixAtom::isHalf, 2)),
      fp8("wgmma.fp8", describeShape(MatrixAtom::isE4m3, 1)),
      transposing("wgmma.fp8.transposing", addTransposing(fp8.getShape())),
      mixed("wgmma.mixed", describeMixedShape()),
      mixedTransposing("wgmma.mixed.transposing",
                       addTransposing(mixed.getShape()));
  static const auto widening = makeWideningAtom(fp8);
  static const MatrixAtom *const atoms[] = {
      &half, &fp8, &transposing, &mixed, &mixedTransposing, widening.get()};
  return atoms;
}

} // namespace mlac::nvidia
