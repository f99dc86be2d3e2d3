// The matrix instruction of one warp, m16n8k16, with all operands in registers.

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

/// The op takes bf16 as words, but f16 as pairs.
static SmallVector<Value> getOperands(Emitter &b, Type element,
                                      const Fragment &fragment) {
  SmallVector<Value> operands = std::get<SmallVector<Value>>(fragment);
  if (element.isF16())
    for (Value &word : operands)
      word = b.createOrFold<LLVM::BitcastOp>(VectorType::get(2, element), word);
  return operands;
}

namespace {

class MmaSync final : public MatrixAtom {
public:
  MmaSync()
      : MatrixAtom("mma.sync", {.m = 16,
                                .k = 16,
                                .nStep = 8,
                                .maxN = 8,
                                .nShare = 8,
                                .accumulator = {kFragmentLanes, {}},
                                .a = {llvm::to_vector<6>(kFragmentLanes),
                                      getFragmentElements(16)},
                                .b = {llvm::to_vector<6>(kFragmentLanes),
                                      {{0, 0}, {0, 1}, {0, 8}, {0, 9}}}}) {}

  SmallVector<Coord> getAccumulatorElements(int64_t n) const override {
    return getFragmentElements(n);
  }

  SmallVector<Value> multiply(Emitter &b, Type element, int64_t n,
                              ArrayRef<std::pair<Fragment, Fragment>> steps,
                              ValueRange initial) const override {
    using namespace NVVM;
    SmallVector<Value> acc(initial);
    if (acc.empty())
      acc.assign(n / 2, b.f32(0));
    MMATypes type = element.isBF16() ? MMATypes::bf16 : MMATypes::f16;
    for (const auto &step : steps) {
      SmallVector<Value> lhs = getOperands(b, element, step.first);
      SmallVector<Value> rhs = getOperands(b, element, step.second);
      acc = getFields(
          b, MmaOp::create(b, getStructType(ValueRange(acc).getTypes()), lhs,
                           rhs, acc, {getShape().m, n, getShape().k},
                           /*b1Op=*/std::nullopt, /*intOverflow=*/std::nullopt,
                           std::array{type, type},
                           std::array{MMALayout::row, MMALayout::col}));
    }
    return acc;
  }
};

} // namespace

const MatrixAtom &getMmaSync() {
  static const MmaSync atom;
  return atom;
}

} // namespace mlac::nvidia
