#include "lib/Target/NVIDIA/InlinePtx.h"
#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {

void NvidiaTarget::copyChunk(Emitter &b, Value to, Value from, Value valid,
                             bool streaming) const {
  Value bytes = b.select(valid, b.i32(SharedLayout::kChunkBytes), 0);
  ptx::copyAsync(b, to, from, bytes);
}

ArrayRef<Coord> NvidiaTarget::getMatrixMoveLanes() const {
  return kFragmentLanes;
}

static NVVM::MMALayout getOrder(bool transposed) {
  return transposed ? NVVM::MMALayout::col : NVVM::MMALayout::row;
}

static NVVM::LdStMatrixShapeAttr get8x8(Emitter &b) {
  return NVVM::LdStMatrixShapeAttr::get(b.getContext(), 8, 8);
}

SmallVector<Value> NvidiaTarget::loadMatrices(Emitter &b, Value address,
                                              int count,
                                              bool transposed) const {
  Type word = b.getI32Type();
  Value loaded = NVVM::LdMatrixOp::create(
      b, getStructType(SmallVector<Type>(count, word)), address, count,
      getOrder(transposed), get8x8(b), NVVM::LdStMatrixEltType::B16);
  return getFields(b, loaded);
}

void NvidiaTarget::storeMatrices(Emitter &b, Value address, ValueRange words,
                                 bool transposed) const {
  NVVM::StMatrixOp::create(b, address, words, getOrder(transposed), get8x8(b),
                           NVVM::LdStMatrixEltType::B16);
}

} // namespace mlac::nvidia
