// Hopper's asynchronous matrix instruction: four warps, B in shared memory.

#include "lib/Target/NVIDIA/InlinePtx.h"
#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {

constexpr int64_t kElementBytes = 2;

/// Describes a fragment of a swizzled tile to the hardware, which applies the
/// swizzle to addresses itself.
static Value emitDescriptor(Emitter &b, const SharedFragment &fragment) {
  constexpr int kUnitBits = 4, kFieldMask = 0x3FFF;
  const SharedLayout &layout = fragment.layout;
  uint64_t rowBytes = layout.getPanelWidth() * kElementBytes;
  uint64_t panelStride = layout.getPanelSize() * kElementBytes;
  uint64_t eightRowStride = 8 * rowBytes;
  // 1, 2 and 3 stand for swizzles of 128, 64 and 32 bytes.
  uint64_t swizzle = 1 + llvm::Log2_64(SharedLayout::kLineBytes / rowBytes);
  uint64_t fields = (panelStride >> kUnitBits) << 16 |
                    (eightRowStride >> kUnitBits) << 32 | swizzle << 62;

  Value address = LLVM::PtrToIntOp::create(b, b.getI32Type(), fragment.address);
  Value start = b.bitAnd(b.shift(address, -kUnitBits), kFieldMask);
  // An origin is at a multiple of eight rows, where the swizzle moves nothing.
  uint64_t offset = layout.getOffset(fragment.origin) * kElementBytes;
  return b.add(b.toI64(start), int64_t(fields + (offset >> kUnitBits)));
}

/// Emits `steps`, whose operands are all in shared memory.
static SmallVector<Value>
multiplyShared(Emitter &b, Type element, ValueRange acc, bool accumulate,
               ArrayRef<std::pair<Fragment, Fragment>> steps) {
  using namespace NVVM;
  Value packed = LLVM::PoisonOp::create(b, getStructType(acc.getTypes()));
  for (auto [index, value] : llvm::enumerate(acc))
    packed = LLVM::InsertValueOp::create(b, packed, value, int64_t(index));
  auto shape = MMAShapeAttr::get(b.getContext(), 64, int(2 * acc.size()), 16);
  WGMMATypes type = element.isBF16() ? WGMMATypes::bf16 : WGMMATypes::f16;
  for (const auto &step : steps) {
    const auto &lhs = std::get<SharedFragment>(step.first);
    const auto &rhs = std::get<SharedFragment>(step.second);
    Value descriptorA = emitDescriptor(b, lhs);
    Value descriptorB = emitDescriptor(b, rhs);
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
  Wgmma()
      : MatrixAtom("wgmma", {.m = 64,
                             .k = 16,
                             .nStep = 8,
                             .maxN = 256,
                             .nShare = SharedLayout::kLineBytes / kElementBytes,
                             .accumulator = getLayout(),
                             .a = getLayout()}) {}

  bool supports(Type element) const override {
    return element.isBF16() || element.isF16();
  }

  SmallVector<Coord> getAccumulatorElements(int64_t n) const override {
    SmallVector<Coord> elements;
    for (int64_t column = 0; column < n; column += 8)
      elements.append(
          {{0, column}, {0, column + 1}, {8, column}, {8, column + 1}});
    return elements;
  }

  SmallVector<Coord> getAElements() const override {
    return getAccumulatorElements(getShape().k);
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
    for (const auto &step : steps) {
      const auto &rhs = std::get<SharedFragment>(step.second);
      acc = ptx::wgmmaFromRegisters(
          b, element, acc, std::exchange(accumulate, true),
          std::get<SmallVector<Value>>(step.first), emitDescriptor(b, rhs),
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

private:
  static ThreadLayout getLayout() {
    return {kFragmentLanes, {Coord(16, 0), Coord(32, 0)}};
  }
};

} // namespace

const MatrixAtom &getWgmma() {
  static const Wgmma atom;
  return atom;
}

} // namespace mlac::nvidia
