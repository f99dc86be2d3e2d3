#include "lib/Target/NVIDIA/InlinePtx.h"
#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {

void NvidiaTarget::addToShared(Emitter &b, Value address, Value value) const {
  LLVM::AtomicRMWOp::create(b, LLVM::AtomicBinOp::add, address, value,
                            LLVM::AtomicOrdering::monotonic, "block");
}

void NvidiaTarget::startCopy(Emitter &b, Value to, Value from, int64_t bytes,
                             Value valid) const {
  // Only a whole chunk can pass L1 by. There is no L2 policy: it gained
  // nothing, and ptxas 13.0 makes an illegal instruction of one whose shared
  // address has a uniform part.
  using enum NVVM::LoadCacheModifierKind;
  NVVM::CpAsyncOp::create(b, to, from, bytes,
                          bytes == SharedLayout::kChunkBytes ? CG : CA,
                          b.select(valid, b.i32(bytes), 0));
}

/// Prefetching line by line would hold up the loads and shuffles behind it.
void NvidiaTarget::prefetch(Emitter &b, Value address, Value bytes) const {
  if (!isHopperOrLater())
    return;
  Value policy = b.i64(0);
  Value hasPolicy = b.constant(b.getI1Type(), 0);
  LLVM::CallIntrinsicOp::create(
      b, b.getStringAttr("llvm.nvvm.cp.async.bulk.prefetch.L2"),
      ValueRange{address, bytes, policy, hasPolicy});
}

/// `ldmatrix` and `stmatrix`, plain and transposed.
static std::array<MatrixMove, 2> describeMoves(bool canStore) {
  ThreadLayout layout(kFragmentLanes, {});
  auto describe = [&](const ThreadLayout &lanes, int runAxis) {
    return MatrixMove{.size = {8, 8},
                      .lanes = llvm::to_vector<5>(lanes.getLanes()),
                      .runAxis = runAxis,
                      .run = 2,
                      .addressLanes = {{1, 0}, {2, 0}, {4, 0}},
                      .addressedRun = 8,
                      .canStore = canStore};
  };
  return {describe(layout, 1), describe(layout.transpose(), 0)};
}

ArrayRef<MatrixMove> NvidiaTarget::getMatrixMoves() const {
  static const auto loads = describeMoves(false), both = describeMoves(true);
  return isHopperOrLater() ? both : loads;
}

static NVVM::MMALayout getOrder(const MatrixMove &move) {
  return move.runAxis == 0 ? NVVM::MMALayout::col : NVVM::MMALayout::row;
}

static NVVM::LdStMatrixShapeAttr get8x8(Emitter &b) {
  return NVVM::LdStMatrixShapeAttr::get(b.getContext(), 8, 8);
}

SmallVector<Value> NvidiaTarget::loadMatrices(Emitter &b,
                                              const MatrixMove &move,
                                              Type element, Value address,
                                              int count) const {
  Type word = b.getI32Type();
  Value loaded = NVVM::LdMatrixOp::create(
      b, getStructType(SmallVector<Type>(count, word)), address, count,
      getOrder(move), get8x8(b), NVVM::LdStMatrixEltType::B16);
  return b.fromWords(getFields(b, loaded), element);
}

void NvidiaTarget::storeMatrices(Emitter &b, const MatrixMove &move,
                                 Value address, ValueRange elements) const {
  NVVM::StMatrixOp::create(b, address, b.toWords(elements), getOrder(move),
                           get8x8(b), NVVM::LdStMatrixEltType::B16);
}

} // namespace mlac::nvidia
