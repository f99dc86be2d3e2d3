#include "lib/Target/AMD/AmdTarget.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;

namespace mlac::amd {

void AmdTarget::startCopy(Emitter &b, Value to, Value from, int64_t bytes,
                          Value) const {
  Value none = b.i32(0);
  b.call("llvm.amdgcn.global.load.lds", {from, to, b.i32(bytes), none, none});
}

/// Sixteen lanes address a matrix of 16 columns row by row, eight bytes each,
/// and each gets a column.
static MatrixMove describeTransposingRead(int64_t elementBytes) {
  constexpr int64_t kLanes = 16;
  int64_t run = 8 / elementBytes;
  ThreadLayout addresses =
      ThreadLayout::getBlocked({run, kLanes}, run, kLanes / run, kLanes, 1);
  return {.elementBytes = elementBytes,
          .size = {run, kLanes},
          .lanes = {{0, 1}, {0, 2}, {0, 4}, {0, 8}},
          .held = {run, 1},
          .runAxis = 0,
          .addressLanes = llvm::to_vector(addresses.getLanes()),
          .addressedRun = run,
          .canStore = false};
}

ArrayRef<MatrixMove> AmdTarget::getMatrixMoves() const {
  static const MatrixMove reads[] = {describeTransposingRead(2),
                                     describeTransposingRead(1)};
  return isCdna4OrLater() ? reads : ArrayRef<MatrixMove>();
}

SmallVector<Value> AmdTarget::loadMatrices(Emitter &b, const MatrixMove &move,
                                           Type element, Value address,
                                           int) const {
  if (move.elementBytes == 1)
    return b.fromWords(b.unpack(b.call("llvm.amdgcn.ds.read.tr8.b64", address,
                                       VectorType::get(2, b.getI32Type()))),
                       element);
  return b.unpack(ROCDL::ds_read_tr16_b64::create(
      b, VectorType::get(move.held.row(), element), address,
      /*alias_scopes=*/nullptr, /*noalias_scopes=*/nullptr, /*tbaa=*/nullptr));
}

} // namespace mlac::amd
