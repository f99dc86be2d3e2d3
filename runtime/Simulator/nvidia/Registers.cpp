// Special registers, and setmaxnreg.

#include "runtime/Simulator/nvidia/Warpgroup.h"

namespace mlac::sim::nvidia {
namespace {

template <typename Read>
auto specialRegister(Read read) {
  return always([read](Thread &thread, Operands operands) {
    operands.set(0, static_cast<std::uint32_t>(read(thread)));
  });
}

/// The registers of a block, counted for one thread of each warpgroup. A block
/// starts with as many as its size allows and can never have more.
class RegisterPool : public Unit {
public:
  explicit RegisterPool(Block &block) {
    constexpr unsigned kFileSize = 65536, kGranule = 8, kMaxPerThread = 256;
    unsigned threads = block.getImage().requiredThreads;
    if (!threads)
      violate(
          "the kernel has no 'nvvm.reqntid', so its register count is unknown");
    owned.fill(
        std::min(kFileSize / threads / kGranule * kGranule, kMaxPerThread));
  }

  void resize(Thread &thread, unsigned group, unsigned count, bool increases) {
    unsigned &current = owned[group];
    if (!increases && count > current)
      violate("cannot decrease ", current, " registers to ", count);
    while (count > current + spare)
      thread.sleep(queue, [this, group, count] {
        return concat(count, " registers; the block's budget leaves it ",
                      owned[group] + spare);
      });
    spare = spare + current - count;
    current = count;
    queue.wakeAll();
  }

private:
  std::array<unsigned, kMaxGroups> owned{};
  unsigned spare = 0;
  WaitQueue queue;
};

Behavior decodeSetMaxRegisters(const Qualifiers &qualifiers) {
  bool increases = qualifiers[0] == "inc";
  return [=](Thread &thread, Operands operands) {
    unsigned count = operands.get(0);
    if (count < 24 || count > 256 || count % 8)
      violate(count, " is not a multiple of 8 from 24 to 256");
    WarpgroupMeetings::meet(thread, [&](const Warpgroup &group) {
      thread.getBlock().getUnit<RegisterPool>().resize(thread, group.index,
                                                       count, increases);
    });
  };
}

} // namespace

Models getRegisterModels() {
  return {
      {"llvm.nvvm.read.ptx.sreg.tid.x",
       specialRegister([](Thread &thread) { return thread.getIndex(); })},
      {"llvm.nvvm.read.ptx.sreg.laneid",
       specialRegister([](Thread &thread) { return thread.getLane(); })},
      {"llvm.nvvm.read.ptx.sreg.ntid.x", specialRegister([](Thread &thread) {
         return thread.getBlock().getLaunch().threads;
       })},
      {"llvm.nvvm.read.ptx.sreg.ctaid.x", specialRegister([](Thread &thread) {
         return thread.getBlock().getIndex();
       })},
      {"llvm.nvvm.read.ptx.sreg.nctaid.x", specialRegister([](Thread &thread) {
         return thread.getBlock().getLaunch().blocks;
       })},
      {"llvm.nvvm.read.ptx.sreg.cluster.(?:ctarank|ctaid.x)",
       specialRegister(
           [](Thread &thread) { return thread.getBlock().getRank(); }),
       kFromSm90},
      {"(?:llvm.nvvm.)?setmaxnreg.(inc|dec).sync.aligned.u32",
       decodeSetMaxRegisters, R"(sm_(90|1\d\d)[af])"},
  };
}

} // namespace mlac::sim::nvidia
