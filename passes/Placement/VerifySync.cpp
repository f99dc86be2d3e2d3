// Checks at compile time that a kernel's roles neither race nor deadlock, in
// shared or tensor memory. It takes three steps:
//
//   Events.h            runs each role alone, to list its signals and accesses
//   Traces::record      interleaves the lists, to find what happens before what
//   Traces::findHazard  checks each two accesses to the same bytes
//
// As with vector clocks, each role knows a set of accesses that are over in all
// threads. A `commit` or `release` carries that set, and the role's own
// finished accesses, to the `wait` or `acquire` that it unblocks. Take a ring
// of one slot, with Wn and Rn for the write and the read of message n:
//
//   writer       reader       the signal carries   the access is after
//   W0                                             nothing
//   commit 0     wait 0       W0
//                R0                                W0
//   acquire 1    release 0    W0 R0
//   W1                                             W0 R0
//
// W1 overwrites what R0 reads, and is after it, so this is sound. If the reader
// released before R0, the signal would carry only W0. Neither of R0 and W1
// would be after the other, which is a race, whichever ran first here. If it
// never released, `acquire 1` would block for ever, which is a deadlock.
//
// A role's own accesses count only once they have been through a channel, since
// its warps do not run in step. An asynchronous MMA's reads finish at its
// `await`, and an asynchronous copy at its `commit`.
//
// The check is bounded: it runs three work items, with each trip count up to a
// little over twice the deepest ring's slots.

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
  // checked alone.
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
