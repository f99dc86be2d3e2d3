#include "lib/Target/NVIDIA/InlinePtx.h"
#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {

static Value toInteger(Emitter &b, Value pointer) {
  return LLVM::PtrToIntOp::create(b, b.getI32Type(), pointer);
}

/// Each block's memory is one window of addresses, so only a base is mapped,
/// and constant offsets are added afterwards.
static Value mapToBlock(Emitter &b, Value pointer, Value rank) {
  if (auto step = pointer.getDefiningOp<LLVM::GEPOp>();
      step && step.getDynamicIndices().empty())
    return b.add(mapToBlock(b, step.getBase(), rank),
                 step.getRawConstantIndices().front());
  return ptx::mapToBlock(b, toInteger(b, pointer), rank);
}

namespace {
class HopperClusters final : public Clusters {
public:
  Value getRank(Emitter &b) const override {
    return NVVM::ClusterId::create(b, b.getI32Type());
  }

  void sync(Emitter &b) const override {
    NVVM::FenceMbarrierInitOp::create(b);
    NVVM::ClusterArriveRelaxedOp::create(b, /*aligned=*/UnitAttr());
    NVVM::ClusterWaitOp::create(b, /*aligned=*/UnitAttr());
  }

  void send(Emitter &b, Value rank, Value address, ValueRange words,
            Value barrier) const override {
    Value to = mapToBlock(b, address, rank);
    ptx::storeAsync(b, to, words, mapToBlock(b, barrier, rank));
  }

  void arriveExpecting(Emitter &b, Value barrier, Value bytes) const override {
    NVVM::MBarrierArriveExpectTxOp::create(
        b, b.getI64Type(), barrier, bytes, NVVM::MemScopeKind::CTA,
        /*relaxed=*/false, /*predicate=*/Value());
  }

  void arriveEverywhere(Emitter &b, Value barrier,
                        int64_t blocks) const override {
    NVVM::SyncWarpOp::create(b, b.i32(-1));
    Value lane = b.rem(NVVM::ThreadIdXOp::create(b, b.getI32Type()), 32);
    b.when(b.less(lane, blocks),
           [&] { ptx::arriveInCluster(b, mapToBlock(b, barrier, lane)); });
  }
};
} // namespace

const Clusters *NvidiaTarget::getClusters() const {
  static const HopperClusters clusters;
  return isHopperOrLater() ? &clusters : nullptr;
}

} // namespace mlac::nvidia
