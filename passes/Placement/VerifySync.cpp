#include "passes/Kernels.h"
#include "passes/Passes.h"
#include "passes/Placement/Traces.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_VERIFYSYNC
#include "passes/Passes.h.inc"

static LogicalResult verifySync(KernelOp kernel) {
  DenseMap<Operation *, int64_t> offsets;
  for (RingOp ring : kernel.getBody()->getOps<RingOp>()) {
    if (!ring.getOffset())
      return ring.emitOpError("has no offset; run mla-allocate first");
    offsets[ring] = *ring.getOffset();
  }
  FailureOr<Traces> traces = Traces::record(kernel);
  if (failed(traces))
    return failure();
  std::optional<Hazard> hazard = traces->findHazard(offsets);
  return hazard ? hazard->report() : success();
}

namespace {

struct VerifySyncPass : impl::VerifySyncBase<VerifySyncPass> {
  void runOnOperation() override {
    markAllAnalysesPreserved();
    if (failed(forEachKernel(getOperation(), verifySync)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
