// What a wave is told when it starts, and hints to the scheduler.

#include "runtime/Simulator/amd/Wave.h"

namespace mlac::sim::amd {
namespace {

/// The start of the arguments that the driver appends to a kernel's own, from
/// version 5 of the code object.
class ImplicitArguments : public Unit {
public:
  explicit ImplicitArguments(Block &block)
      : values{
            .blockCount = {static_cast<std::uint32_t>(block.getLaunch().blocks),
                           1, 1},
            .blockSize = {static_cast<std::uint16_t>(block.getLaunch().threads),
                          1, 1}} {
    block.addMemory({reinterpret_cast<const std::byte *>(&values),
                     sizeof(values), false, "the implicit arguments"});
  }

  Slot getAddress() const { return reinterpret_cast<std::uintptr_t>(&values); }

private:
  struct alignas(8) {
    std::array<std::uint32_t, 3> blockCount;
    std::array<std::uint16_t, 3> blockSize;
    std::array<std::uint16_t, 3> remainder{};
  } values;
};

void locateImplicitArguments(Thread &thread, Operands operands) {
  operands.set(0, thread.getBlock().getUnit<ImplicitArguments>().getAddress());
}

void readThreadIndex(Thread &thread, Operands operands) {
  operands.set(0, thread.getIndex());
}

void readBlockIndex(Thread &thread, Operands operands) {
  operands.set(0, thread.getBlock().getIndex());
}

/// Operands: result, one half of a lane mask, addend. Counts the mask's lanes
/// below this one.
Behavior decodeCountBelow(const Qualifiers &qualifiers) {
  unsigned shift = qualifiers[0] == "hi" ? 32 : 0;
  return [=](Thread &thread, Operands operands) {
    LaneMask mask = LaneMask{operands.get(1)} << shift;
    operands.set(0, operands.get(2) +
                        std::popcount(mask & (thread.getLaneBit() - 1)));
  };
}

} // namespace

Models getRegisterModels() {
  return {
      {"llvm.amdgcn.workitem.id.x", always(readThreadIndex)},
      {"llvm.amdgcn.workgroup.id.x", always(readBlockIndex)},
      {"llvm.amdgcn.implicitarg.ptr", always(locateImplicitArguments)},
      {"llvm.amdgcn.mbcnt.(lo|hi)", decodeCountBelow},
      {"llvm.amdgcn.(?:sched(?:.group)?.barrier|s.setprio)", always(doNothing)},
  };
}

} // namespace mlac::sim::amd
