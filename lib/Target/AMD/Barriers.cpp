// The hardware has one barrier, for the whole block. Roles count arrivals in
// shared memory instead, a wave at a time, and a count only ever grows.

#include "lib/Target/AMD/AmdTarget.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

using namespace mlir;
using LLVM::AtomicOrdering;

namespace mlac::amd {

constexpr StringLiteral kScope = "workgroup";

/// Orders shared memory only, so that global loads stay in flight across it.
static void fence(Emitter &b, AtomicOrdering ordering) {
  LLVM::FenceOp::create(b, ordering, kScope)
      ->setAttr(LLVM::LLVMDialect::getMmraAttrName(),
                b.getAttr<LLVM::MMRATagAttr>("amdgpu-synchronize-as", "local"));
}

void AmdTarget::syncBlock(Emitter &b) const {
  fence(b, AtomicOrdering::release);
  ROCDL::SBarrierOp::create(b);
  fence(b, AtomicOrdering::acquire);
}

void AmdTarget::syncBlockWithGlobal(Emitter &b) const {
  LLVM::FenceOp::create(b, AtomicOrdering::release, kScope);
  ROCDL::SBarrierOp::create(b);
  LLVM::FenceOp::create(b, AtomicOrdering::acquire, kScope);
}

Value AmdTarget::updateShared(Emitter &b, LLVM::AtomicBinOp kind, Value address,
                              Value value) const {
  return LLVM::AtomicRMWOp::create(b, kind, address, value,
                                   AtomicOrdering::monotonic, kScope);
}

void AmdTarget::initBarrier(Emitter &b, Value barrier, int64_t) const {
  LLVM::StoreOp::create(b, b.i32(0), barrier);
}

void AmdTarget::arrive(Emitter &b, Value barrier) const {
  int lanes = getLimits().warpSize;
  fence(b, AtomicOrdering::release);
  b.when(b.equal(b.rem(getThreadId(b), lanes), 0), [&] {
    updateShared(b, LLVM::AtomicBinOp::add, barrier, b.i32(lanes));
  });
}

/// Only the wave can tell that its loads have landed, so it waits for them.
void AmdTarget::arriveAfterCopies(Emitter &b, Value barrier) const {
  // All bits of the other two counters are set.
  constexpr int kNoVectorMemory = 0x0F70;
  ROCDL::SWaitcntOp::create(b, kNoVectorMemory);
  arrive(b, barrier);
}

void AmdTarget::waitBarrier(Emitter &b, Value barrier, Value phases,
                            int64_t arrivals) const {
  Value awaited = b.mul(phases, arrivals);
  b.until(
      [&] {
        auto count = LLVM::LoadOp::create(b, b.getI32Type(), barrier,
                                          /*alignment=*/4);
        count.setOrdering(AtomicOrdering::monotonic);
        count.setSyncscope(kScope);
        // By difference, since the count wraps.
        return b.atLeast(b.sub(makeUniform(b, count), awaited), 0);
      },
      [&] { ROCDL::SSleepOp::create(b, 1); });
  fence(b, AtomicOrdering::acquire);
}

} // namespace mlac::amd
