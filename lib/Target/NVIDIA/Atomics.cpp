#include "lib/Target/NVIDIA/InlinePtx.h"
#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {

/// LLVM 22 drops the ordering of an `atomicrmw` in PTX, so fences give it.
Value NvidiaTarget::updateGlobal(Emitter &b, LLVM::AtomicBinOp kind,
                                 Value address, Value value,
                                 LLVM::AtomicOrdering ordering) const {
  using enum LLVM::AtomicOrdering;
  if (ordering == release || ordering == acq_rel)
    LLVM::FenceOp::create(b, release, getDeviceScope());
  Value old = GpuTarget::updateGlobal(b, kind, address, value, monotonic);
  if (ordering == acquire || ordering == acq_rel)
    LLVM::FenceOp::create(b, acquire, getDeviceScope());
  return old;
}

void NvidiaTarget::addToGlobal(Emitter &b, Value address,
                               ValueRange values) const {
  ptx::addToGlobal(b, address, values);
}

} // namespace mlac::nvidia
