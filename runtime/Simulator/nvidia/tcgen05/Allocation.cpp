// tcgen05.alloc, tcgen05.dealloc and tcgen05.relinquish_alloc_permit.

#include "runtime/Simulator/nvidia/tcgen05/TensorMemory.h"
#include "runtime/Simulator/nvidia/tcgen05/WholeWarp.h"

namespace mlac::sim::nvidia::tcgen05 {
namespace {

/// Operands: where in shared memory the address goes, and the columns.
void allocate(Thread &thread) {
  Block &block = thread.getBlock();
  // A block that holds columns while it waits for an earlier kernel can keep
  // that kernel from ever getting its own.
  if (block.mayOverlapPreviousKernel())
    violate("can deadlock with the previous kernel: no griddepcontrol.wait "
            "precedes this");
  if (block.mayOverlapNextKernel())
    violate("can deadlock with the next kernel: "
            "griddepcontrol.launch_dependents precedes this");
  std::uint32_t target = getUniform(thread.getWarp(), 0);
  std::uint32_t address = block.getUnit<TensorMemory>().allocate(
      thread, getUniform(thread.getWarp(), 1));
  std::memcpy(block.getShared().access(thread.getAccessor(), AccessKind::Write,
                                       target, sizeof(address),
                                       sizeof(address)),
              &address, sizeof(address));
}

/// Operands: address, columns.
void deallocate(Thread &thread) {
  std::uint32_t address = getUniform(thread.getWarp(), 0);
  thread.getBlock().getUnit<TensorMemory>().free(
      thread, address, getUniform(thread.getWarp(), 1));
}

void relinquishPermit(Thread &thread) {
  thread.getBlock().getUnit<TensorMemory>().relinquishPermit(thread.getSite());
}

} // namespace

Models getAllocationModels() {
  return {
      {"llvm.nvvm.tcgen05.alloc.shared.cg1", always(oncePerWarp(allocate)),
       kWithTensorMemory},
      {"llvm.nvvm.tcgen05.dealloc.cg1", always(oncePerWarp(deallocate)),
       kWithTensorMemory},
      {"llvm.nvvm.tcgen05.relinq.alloc.permit.cg1",
       always(oncePerWarp(relinquishPermit)), kWithTensorMemory},
  };
}

} // namespace mlac::sim::nvidia::tcgen05
