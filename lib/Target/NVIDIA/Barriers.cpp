#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {

void NvidiaTarget::initBarrier(Emitter &b, Value barrier,
                               int64_t arrivals) const {
  NVVM::MBarrierInitOp::create(b, barrier, b.i32(arrivals),
                               /*predicate=*/Value());
}

void NvidiaTarget::arrive(Emitter &b, Value barrier) const {
  NVVM::MBarrierArriveOp::create(b, b.getI64Type(), barrier, /*count=*/Value());
}

void NvidiaTarget::arriveAfterCopies(Emitter &b, Value barrier) const {
  // As in CUTLASS, the barrier alone orders these copies before the matrix
  // unit's reads.
  NVVM::CpAsyncMBarrierArriveOp::create(b, barrier, /*noinc=*/true);
}

void NvidiaTarget::waitBarrier(Emitter &b, Value barrier, Value phases,
                               int64_t) const {
  // The hardware keeps one bit of the count. A new barrier has just ended a
  // phase of parity 1, so waiting for no phases returns at once.
  constexpr int64_t kSuspendNanoseconds = 10'000'000;
  Value parity = b.bitAnd(b.sub(phases, 1), 1);
  if (isHopperOrLater())
    NVVM::MBarrierTryWaitParityOp::create(b, barrier, parity,
                                          b.i32(kSuspendNanoseconds));
  else
    b.until([&] {
      return NVVM::MBarrierTestWaitOp::create(b, b.getI1Type(), barrier,
                                              parity);
    });
}

void NvidiaTarget::fenceAsyncProxy(Emitter &b) const {
  NVVM::FenceProxyOp::create(
      b, NVVM::ProxyKind::async_shared,
      NVVM::SharedSpaceAttr::get(b.getContext(),
                                 NVVM::SharedSpace::shared_cta));
}

} // namespace mlac::nvidia
