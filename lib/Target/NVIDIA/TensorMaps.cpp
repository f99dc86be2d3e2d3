#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {
namespace {

/// The policy `L2::evict_first`, as CUTLASS encodes it.
constexpr int64_t kEvictFirst = 0x12F0000000000000;

class BulkTensorCopies final : public TensorMaps {
public:
  explicit BulkTensorCopies(int64_t gatheredRows)
      : gatheredRows(gatheredRows) {}

  void prefetch(Emitter &b, Value map) const override {
    b.call("llvm.nvvm.prefetch.tensormap", map);
  }

  void expect(Emitter &b, Value barrier, int64_t bytes) const override {
    NVVM::MBarrierExpectTxOp::create(b, barrier, b.i32(bytes));
  }

  void startCopy(Emitter &b, Value to, Value map, ValueRange origin,
                 Value barrier, int64_t blocks, bool once) const override {
    // A `shared::cta` address is also a `shared::cluster` address for the same
    // bytes.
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
        /*im2colOffsets=*/ValueRange(), everywhere,
        once ? b.i64(kEvictFirst) : Value(), NVVM::TMALoadMode::TILE,
        /*isCTAOnly=*/false, /*group=*/nullptr, /*predicate=*/Value());
  }

  int64_t getGatheredRows() const override { return gatheredRows; }

  void startGather(Emitter &b, Value to, Value map, ValueRange rows, Value byte,
                   Value barrier) const override {
    Value policy = b.i64(0), hasPolicy = b.constant(b.getI1Type(), 0);
    b.call("llvm.nvvm.cp.async.bulk.tensor.g2s.cta.tile.gather4.2d",
           {to, barrier, map, byte, rows[0], rows[1], rows[2], rows[3], policy,
            hasPolicy});
  }

private:
  int64_t gatheredRows;
};

} // namespace

const TensorMaps *NvidiaTarget::getTensorMaps() const {
  static const BulkTensorCopies boxesOnly(0), withGathers(4);
  if (!isHopperOrLater())
    return nullptr;
  return getTensorMemory() ? &withGathers : &boxesOnly;
}

} // namespace mlac::nvidia
