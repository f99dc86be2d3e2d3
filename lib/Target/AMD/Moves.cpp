#include "lib/Target/AMD/AmdTarget.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;

namespace mlac::amd {

ArrayRef<MatrixMove> AmdTarget::getMatrixMoves() const {
  // Sixteen lanes address a 4x16 matrix row by row, and each gets a column.
  static const MatrixMove transposingRead{
      .size = {4, 16},
      .lanes = {{0, 1}, {0, 2}, {0, 4}, {0, 8}},
      .runAxis = 0,
      .run = 4,
      .addressLanes = {{0, 4}, {0, 8}, {1, 0}, {2, 0}},
      .addressedRun = 4,
      .canStore = false};
  return isCdna4OrLater() ? transposingRead : ArrayRef<MatrixMove>();
}

SmallVector<Value> AmdTarget::loadMatrices(Emitter &b, const MatrixMove &move,
                                           Type element, Value address,
                                           int) const {
  return b.unpack(ROCDL::ds_read_tr16_b64::create(
      b, VectorType::get(move.run, element), address, /*alias_scopes=*/nullptr,
      /*noalias_scopes=*/nullptr, /*tbaa=*/nullptr));
}

} // namespace mlac::amd
