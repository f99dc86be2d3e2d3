// Scalar atomics and fences, which become LLVM's.

#include "passes/Lowering/RowAddresses.h"
#include "passes/Lowering/Scalars.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

template <typename OpT>
static Value locateElement(Emitter &b, OpT op, const GpuTarget *gpu) {
  return RowAddresses::ofElement(b, op.getTensor(), op.getIndices(),
                                 gpu ? GpuTarget::kGlobalSpace : 0);
}

void lowerAtomics(func::FuncOp function, const GpuTarget *gpu) {
  // On the host, LLVM's default scope covers all threads.
  StringRef scope = gpu ? gpu->getDeviceScope() : "";
  IRRewriter rewriter(function);
  function.walk([&](AtomicRMWOp op) {
    Emitter b(op.getLoc(), op);
    Value address = locateElement(b, op, gpu);
    rewriter.replaceOp(
        op, gpu ? gpu->updateGlobal(b, op.getKind(), address, op.getValue(),
                                    op.getOrdering())
                : LLVM::AtomicRMWOp::create(b, op.getKind(), address,
                                            op.getValue(), op.getOrdering()));
  });
  function.walk([&](AtomicLoadOp op) {
    Emitter b(op.getLoc(), op);
    auto load = LLVM::LoadOp::create(b, op.getType(), locateElement(b, op, gpu),
                                     op.getType().getIntOrFloatBitWidth() / 8);
    load.setOrdering(op.getOrdering());
    if (gpu)
      load.setSyncscope(scope);
    rewriter.replaceOp(op, load);
  });
  function.walk([&](FenceOp op) {
    rewriter.setInsertionPoint(op);
    rewriter.replaceOpWithNewOp<LLVM::FenceOp>(op, op.getOrdering(), scope);
  });
}

} // namespace mlac
