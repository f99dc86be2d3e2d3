// Hopper's asynchronous matrix instruction: four warps, B in shared memory.

#include "lib/Target/NVIDIA/InlinePtx.h"
#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {

namespace {

/// Describes fragments of one swizzled tile to the hardware, which applies the
/// swizzle to addresses itself.
class Descriptors {
public:
  Descriptors(Emitter &b, const SharedFragment &tile, Type element)
      : b(b), elementBytes(element.getIntOrFloatBitWidth() / 8) {
    constexpr int kFieldMask = 0x3FFF;
    int64_t rowBytes = tile.layout.getPanelWidth() * elementBytes;
    int64_t panelStride = tile.layout.getPanelSize() * elementBytes;
    // 1, 2 and 3 stand for swizzles of 128, 64 and 32 bytes.
    uint32_t swizzle = 1 + llvm::Log2_64(SharedLayout::kLineBytes / rowBytes);
    high = b.i32(int32_t(8 * rowBytes >> kUnitBits | swizzle << 30));

    Value address = LLVM::PtrToIntOp::create(b, b.getI32Type(), tile.address);
    Value start = b.bitAnd(b.shift(address, -kUnitBits), kFieldMask);
    // Hoisted out of the loop, a product's descriptors would fill the
    // registers.
    low = ptx::pin(b, b.bitOr(start, panelStride >> kUnitBits << 16));
  }

  /// An origin is at a multiple of eight rows, where the swizzle moves nothing.
  Value get(const SharedFragment &fragment) {
    int64_t offset = fragment.layout.getOffset(fragment.origin) * elementBytes;
    return LLVM::BitcastOp::create(
        b, b.getI64Type(), b.pack({b.add(low, offset >> kUnitBits), high}));
  }

private:
  static constexpr int kUnitBits = 4;
  Emitter &b;
  int64_t elementBytes;
  Value low, high;
};

} // namespace

/// Emits `steps`, whose operands are all in shared memory.
static SmallVector<Value>
multiplyShared(Emitter &b, Type element, ValueRange acc, bool accumulate,
               ArrayRef<std::pair<Fragment, Fragment>> steps) {
  using namespace NVVM;
  Value packed = LLVM::PoisonOp::create(b, getStructType(acc.getTypes()));
  for (auto [index, value] : llvm::enumerate(acc))
    packed = LLVM::InsertValueOp::create(b, packed, value, int64_t(index));
  auto shape = MMAShapeAttr::get(b.getContext(), 64, int(2 * acc.size()),
                                 ptx::getWgmmaDepth(element));
  WGMMATypes type = isE4m3(element)    ? WGMMATypes::e4m3
                    : element.isBF16() ? WGMMATypes::bf16
                                       : WGMMATypes::f16;
  Descriptors as(b, std::get<SharedFragment>(steps.front().first), element);
  Descriptors bs(b, std::get<SharedFragment>(steps.front().second), element);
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

namespace {

class Wgmma final : public MatrixAtom {
public:
  Wgmma(StringRef name, bool (*takes)(Type), int64_t elementBytes)
      : MatrixAtom(name, {.takes = takes,
                          .m = 64,
                          .k = 32 / elementBytes,
                          .nStep = 8,
                          .maxN = 256,
                          .nShare = SharedLayout::kLineBytes / 2,
                          .accumulator = {kFragmentLanes,
                                          {Coord(16, 0), Coord(32, 0)}},
                          .a = describeOperand(16, elementBytes),
                          .readsShared = true,
                          .takesResults = elementBytes == 2,
                          .readsAcrossRows = elementBytes == 2}) {}

  SmallVector<Coord> getAccumulatorElements(int64_t n) const override {
    return getFragmentElements(n);
  }

  void begin(Emitter &b, ArrayRef<Value *> registers) const override {
    SmallVector<Value> values(llvm::make_pointee_range(registers));
    for (auto [to, from] : llvm::zip(registers, ptx::fenceWgmma(b, values)))
      *to = from;
  }

  SmallVector<Value> multiply(Emitter &b, Type element, int64_t n,
                              ArrayRef<std::pair<Fragment, Fragment>> steps,
                              ValueRange initial) const override {
    bool accumulate = !initial.empty();
    SmallVector<Value> acc(initial);
    if (!accumulate)
      acc.assign(n / 2, LLVM::UndefOp::create(b, b.getF32Type()));
    if (std::holds_alternative<SharedFragment>(steps.front().first))
      return multiplyShared(b, element, acc, accumulate, steps);
    Descriptors bs(b, std::get<SharedFragment>(steps.front().second), element);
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
  static const Wgmma half("wgmma", MatrixAtom::isHalf, 2),
      fp8("wgmma.fp8", isE4m3, 1);
  static const MatrixAtom *const atoms[] = {&half, &fp8};
  return atoms;
}

} // namespace mlac::nvidia
