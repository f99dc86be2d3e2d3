#include "lib/Target/GpuTarget.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"

using namespace mlir;

namespace mlac {

Value GpuTarget::getSharedMemory(Emitter &b) const {
  constexpr StringLiteral kName = "mlac_shared";
  auto module =
      b.getInsertionBlock()->getParentOp()->getParentOfType<ModuleOp>();
  auto global = module.lookupSymbol<LLVM::GlobalOp>(kName);
  if (!global) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(module.getBody());
    // An external array of no size is the memory that a launch asks for.
    global = LLVM::GlobalOp::create(
        b, LLVM::LLVMArrayType::get(b.getI8Type(), 0), /*isConstant=*/false,
        LLVM::Linkage::External, kName, Attribute(), kSharedAlignment,
        kSharedSpace);
  }
  return LLVM::AddressOfOp::create(b, global);
}

Value GpuTarget::updateGlobal(Emitter &b, LLVM::AtomicBinOp kind, Value address,
                              Value value,
                              LLVM::AtomicOrdering ordering) const {
  return LLVM::AtomicRMWOp::create(b, kind, address, value, ordering,
                                   getDeviceScope());
}

void GpuTarget::addToGlobal(Emitter &b, Value address,
                            ValueRange values) const {
  using enum LLVM::AtomicBinOp;
  Value value = llvm::getSingleElement(values);
  updateGlobal(b, value.getType().isF32() ? fadd : add, address, value,
               LLVM::AtomicOrdering::monotonic);
}

} // namespace mlac
