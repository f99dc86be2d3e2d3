// tcgen05.wait, tcgen05.fence and tcgen05.commit.

#include "runtime/Simulator/nvidia/MBarriers.h"
#include "runtime/Simulator/nvidia/tcgen05/Ordering.h"
#include "runtime/Simulator/nvidia/tcgen05/WholeWarp.h"

namespace mlac::sim::nvidia::tcgen05 {
namespace {

Ordering &getOrdering(const Thread &thread) {
  return thread.getBlock().getUnit<Ordering>();
}

Behavior decodeWait(const Qualifiers &qualifiers) {
  auto kind =
      qualifiers[0] == "ld" ? Operation::Kind::Load : Operation::Kind::Store;
  return oncePerWarp([kind](Thread &thread) {
    getOrdering(thread).wait(thread.getWarp(), kind);
  });
}

void fenceBeforeSync(Thread &thread, Operands) {
  getOrdering(thread).fenceBeforeSync(thread.getWarp());
}

void fenceAfterSync(Thread &thread, Operands) {
  getOrdering(thread).fenceAfterSync(thread);
}

/// Operand: an mbarrier. A commit implies the fence before it.
void commit(Thread &thread, Operands operands) {
  fenceBeforeSync(thread, operands);
  thread.getBlock()
      .getUnit<MBarriers>()
      .find(thread, operands.get(0))
      .arriveLater(
          thread.getWarp(), [] {}, getOrdering(thread).getCommitted(thread));
}

} // namespace

Models getSynchronizationModels() {
  return {
      {"llvm.nvvm.tcgen05.wait.(ld|st)", decodeWait, kWithTensorMemory},
      {"llvm.nvvm.tcgen05.fence.before.thread.sync", always(fenceBeforeSync),
       kWithTensorMemory},
      {"llvm.nvvm.tcgen05.fence.after.thread.sync", always(fenceAfterSync),
       kWithTensorMemory},
      {"llvm.nvvm.tcgen05.commit.shared.cg1", always(commit),
       kWithTensorMemory},
  };
}

} // namespace mlac::sim::nvidia::tcgen05
