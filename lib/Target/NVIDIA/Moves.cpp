#include "lib/Target/NVIDIA/InlinePtx.h"
#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {

Value NvidiaTarget::updateShared(Emitter &b, LLVM::AtomicBinOp kind,
                                 Value address, Value value) const {
  return LLVM::AtomicRMWOp::create(b, kind, address, value,
                                   LLVM::AtomicOrdering::monotonic, "block");
}

void NvidiaTarget::startCopy(Emitter &b, Value to, Value from, int64_t bytes,
                             Value valid) const {
  // Only a 16-byte copy can bypass L1. There is no L2 policy: ptxas 13.0 makes
  // an illegal instruction of one whose shared address has a uniform part.
  using enum NVVM::LoadCacheModifierKind;
  NVVM::CpAsyncOp::create(b, to, from, bytes,
                          bytes == SharedLayout::kChunkBytes ? CG : CA,
                          b.select(valid, b.i32(bytes), 0));
}

/// Prefetching line by line would hold up the loads and shuffles behind it.
void NvidiaTarget::prefetch(Emitter &b, Value address, Value bytes) const {
  Value policy = b.i64(0);
  Value hasPolicy = b.constant(b.getI1Type(), 0);
  b.call("llvm.nvvm.cp.async.bulk.prefetch.L2",
         {address, bytes, policy, hasPolicy});
}

/// `ldmatrix` and `stmatrix`, plain and transposed.
static std::array<MatrixMove, 4> describeMoves(bool canStore) {
  ThreadLayout layout(kFragmentLanes, {});
  auto describe = [&](const ThreadLayout &lanes, int runAxis) {
    return MatrixMove{.elementBytes = 2,
                      .size = {8, 8},
                      .lanes = llvm::to_vector<5>(lanes.getLanes()),
                      .held = Coord::along(runAxis, 2, 1),
                      .runAxis = runAxis,
                      .addressLanes = {{1, 0}, {2, 0}, {4, 0}},
                      .addressedRun = 8,
                      .canStore = canStore};
  };
  // Transposing pairs of bytes leaves a lane two columns of two rows.
  MatrixMove ofBytePairs{.elementBytes = 1,
                         .size = {8, 16},
                         .lanes = {{2, 0}, {4, 0}, {0, 2}, {0, 4}, {0, 8}},
                         .held = {2, 2},
                         .runAxis = 0,
                         .addressLanes = {{1, 0}, {2, 0}, {4, 0}},
                         .addressedRun = 16,
                         .canStore = false};
  // Two matrices make that four rows. From row 8 on, the first matrix has the
  // upper two of each four, which puts rows of 64 bytes in different banks.
  MatrixMove ofBytes{.elementBytes = 1,
                     .size = {16, 16},
                     .lanes = {{4, 0}, {8, 0}, {0, 2}, {0, 4}, {0, 8}},
                     .held = {4, 2},
                     .runAxis = 0,
                     .addressLanes = {{1, 0}, {4, 0}, {8 + 2, 0}, {2, 0}},
                     .addressedRun = 16,
                     .canStore = false};
  return {describe(layout, 1), describe(layout.transpose(), 0), ofBytePairs,
          ofBytes};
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
  bool takesTwo = move.held.row() == 4;
  count *= takesTwo ? 2 : 1;
  SmallVector<Value> words = getFields(
      b,
      NVVM::LdMatrixOp::create(
          b, getStructType(SmallVector<Type>(count, b.getI32Type())), address,
          count, getOrder(move), get8x8(b), NVVM::LdStMatrixEltType::B16));
  if (takesTwo) {
    Value isInOrder = b.equal(b.bitAnd(getLaneId(b), 2), 0);
    Value evenBytes = b.select(isInOrder, b.i32(0x6420), 0x2064);
    Value oddBytes = b.add(evenBytes, 0x1111);
    for (int first = 0; first < count; first += 2) {
      Value low = words[first], high = words[first + 1];
      words[first] = permute(b, low, high, evenBytes);
      words[first + 1] = permute(b, low, high, oddBytes);
    }
  } else if (move.elementBytes == 1) {
    for (Value &word : words)
      word = permute(b, word, word, b.i32(0x3120));
  }
  return b.fromWords(words, element);
}

void NvidiaTarget::storeMatrices(Emitter &b, const MatrixMove &move,
                                 Value address, ValueRange elements) const {
  NVVM::StMatrixOp::create(b, address, b.toWords(elements), getOrder(move),
                           get8x8(b), NVVM::LdStMatrixEltType::B16);
}

} // namespace mlac::nvidia
