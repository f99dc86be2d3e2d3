#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {
namespace {

class HopperTensorMaps final : public TensorMaps {
public:
  void prefetch(Emitter &b, Value map) const override {
    LLVM::CallIntrinsicOp::create(
        b, b.getStringAttr("llvm.nvvm.prefetch.tensormap"), map);
  }

  Value agree(Emitter &b, Value condition) const override {
    return NVVM::VoteSyncOp::create(b, b.getI1Type(), b.i32(-1), condition,
                                    NVVM::VoteSyncKind::all);
  }

  Value elect(Emitter &b) const override {
    return NVVM::ElectSyncOp::create(b, b.getI1Type(), /*membermask=*/Value());
  }

  void expect(Emitter &b, Value barrier, int64_t bytes) const override {
    NVVM::MBarrierExpectTxOp::create(b, barrier, b.i32(bytes));
  }

  void startCopy(Emitter &b, Value to, Value map, ValueRange origin,
                 Value barrier, int64_t blocks) const override {
    // A block's own addresses are also the cluster's for them.
    Value address = LLVM::PtrToIntOp::create(b, b.getI32Type(), to);
    Value inCluster =
        LLVM::IntToPtrOp::create(b,
                                 b.getType<LLVM::LLVMPointerType>(unsigned(
                                     NVVM::NVVMMemorySpace::SharedCluster)),
                                 address);
    Value everywhere =
        blocks > 1 ? b.constant(b.getI16Type(), (1 << blocks) - 1) : Value();
    NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
        b, inCluster, map, llvm::to_vector(llvm::reverse(origin)), barrier,
        /*im2colOffsets=*/ValueRange(), everywhere, /*l2CacheHint=*/Value(),
        NVVM::TMALoadMode::TILE,
        /*isCTAOnly=*/false, /*group=*/nullptr, /*predicate=*/Value());
  }
};

} // namespace

const TensorMaps *NvidiaTarget::getTensorMaps() const {
  static const HopperTensorMaps maps;
  return isHopperOrLater() ? &maps : nullptr;
}

} // namespace mlac::nvidia
