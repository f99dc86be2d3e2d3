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

/// Floats that are not negative order as signed integers do, with NaN above
/// all. Negative ones order as unsigned integers do, but backwards.
static void
emitFloatMaximum(Emitter &b, Value value,
                 function_ref<Value(LLVM::AtomicBinOp, Value)> update) {
  Value bits = b.select(b.equal(value, value), b.bitcast(value, b.getI32Type()),
                        INT32_MAX);
  b.branch(
      b.atLeast(bits, 0), [&] { update(LLVM::AtomicBinOp::max, bits); },
      [&] { update(LLVM::AtomicBinOp::umin, bits); });
}

void lowerAtomics(func::FuncOp function, const GpuTarget *gpu) {
  // On the host, LLVM's default scope covers all threads.
  StringRef scope = gpu ? gpu->getDeviceScope() : "";
  IRRewriter rewriter(function);
  function.walk([&](AtomicRMWOp op) {
    Emitter b(op.getLoc(), op);
    Value address = locateElement(b, op, gpu);
    auto update = [&](LLVM::AtomicBinOp kind, Value value) -> Value {
      return gpu ? gpu->updateGlobal(b, kind, address, value, op.getOrdering())
                 : LLVM::AtomicRMWOp::create(b, kind, address, value,
                                             op.getOrdering());
    };
    if (op.getKind() != LLVM::AtomicBinOp::fmaximum)
      return rewriter.replaceOp(op, update(op.getKind(), op.getValue()));
    emitFloatMaximum(b, op.getValue(), update);
    rewriter.eraseOp(op);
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
