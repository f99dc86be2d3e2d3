#include "passes/Passes.h"
#include "passes/Placement/Traces.h"
#include "passes/Support/Kernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_VERIFYSYNC
#include "passes/Passes.h.inc"

static LogicalResult verifySync(KernelOp kernel) {
  // First shared memory. Rings in tensor memory never overlap, so each is
  // alone.
  SmallVector<DenseMap<Operation *, int64_t>> memories(1);
  for (RingOp ring : kernel.getBody()->getOps<RingOp>()) {
    if (!ring.getOffset())
      return ring.emitOpError("has no offset; run mla-allocate first");
    (ring.getInTensorMemory() ? memories.emplace_back()
                              : memories.front())[ring] = *ring.getOffset();
  }
  FailureOr<Traces> traces = Traces::record(kernel);
  if (failed(traces))
    return failure();
  for (const auto &offsets : memories)
    if (std::optional<Hazard> hazard = traces->findHazard(offsets))
      return hazard->report();
  return success();
}

namespace {

struct VerifySyncPass : impl::VerifySyncBase<VerifySyncPass> {
  void transform() override {
    markAllAnalysesPreserved();
    if (failed(forEachKernel(getOperation(), verifySync)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
