// cp.async, and cache hints.

#include "runtime/Simulator/GlobalMemory.h"
#include "runtime/Simulator/nvidia/MBarriers.h"

namespace mlac::sim::nvidia {
namespace {

/// One thread's copies, numbered in the order of issue. A copy moves its bytes
/// only when a wait needs them.
class CopyQueue {
public:
  void start(Thread &thread, std::uint32_t address, std::uint64_t source,
             std::uint32_t size, std::uint32_t sourceSize) {
    if (size != 4 && size != 8 && size != 16)
      violate("copies 4, 8 or 16 bytes, not ", size);
    if (sourceSize > size)
      violate("the source size ", sourceSize, " exceeds the copy's ", size);
    Block &block = thread.getBlock();
    const std::byte *from = sourceSize
                                ? block.accessGlobal(thread, GlobalUse::Read,
                                                     source, sourceSize, size)
                                : nullptr;
    std::byte *to =
        block.getShared().startCopy(thread.getAccessor(), address, size);
    copies.push_back({{from, sourceSize}, {to, size}, address});
  }

  void commit() { groupEnds.push_back(countIssued()); }

  void wait(const Thread &thread, std::size_t groupsLeft) {
    for (; groupEnds.size() > groupsLeft; groupEnds.pop_front())
      landUpTo(thread, groupEnds.front());
  }

  void arriveWhenDone(const Thread &thread, MBarrier &barrier) {
    tracked = countIssued();
    barrier.arriveLater(thread.getWarp(), [this, &thread, end = tracked] {
      landUpTo(thread, end);
    });
  }

private:
  struct Copy {
    std::span<const std::byte> from;
    std::span<std::byte> to;
    std::uint32_t address;
  };

  std::size_t countIssued() const { return landed + copies.size(); }

  void landUpTo(const Thread &thread, std::size_t end) {
    for (; landed < end; ++landed, copies.pop_front()) {
      const Copy &copy = copies.front();
      std::fill(std::ranges::copy(copy.from, copy.to.begin()).out,
                copy.to.end(), std::byte{0});
      // An mbarrier publishes the copies that it tracks. Others are the
      // thread's own stores, made at its wait.
      thread.getBlock().getShared().landCopy(
          copy.address, landed < tracked
                            ? std::nullopt
                            : std::optional(thread.getWarp().now()));
    }
  }

  std::deque<Copy> copies;
  std::deque<std::size_t> groupEnds;
  std::size_t landed = 0;
  std::size_t tracked = 0;
};

struct CopyQueues : Unit {
  explicit CopyQueues(Block &block) : queues(block.getLaunch().threads) {}
  std::vector<CopyQueue> queues;
};

CopyQueue &getQueue(const Thread &thread) {
  return thread.getBlock().getUnit<CopyQueues>().queues[thread.getIndex()];
}

/// Operands: destination, source, and optionally the source's size.
Behavior decodeIntrinsic(const Qualifiers &qualifiers) {
  std::uint32_t size = std::stoul(qualifiers[0]);
  return [=](Thread &thread, Operands operands) {
    getQueue(thread).start(thread, operands.get(0),
                           operands.get<std::uint64_t>(1), size,
                           operands.size() > 2 ? operands.get(2) : size);
  };
}

/// Operands: destination, source, size, optionally the source's size, and with
/// a cache hint its policy.
Behavior decodeAssembly(const Qualifiers &qualifiers) {
  bool bypassesL1 = qualifiers[0] == "cg";
  std::size_t policies = qualifiers[1].empty() ? 0 : 1;
  return [=](Thread &thread, Operands operands) {
    std::uint32_t size = operands.get(2);
    if (bypassesL1 && size != 16)
      violate("copies 16 bytes, not ", size);
    getQueue(thread).start(
        thread, operands.get(0), operands.get<std::uint64_t>(1), size,
        operands.size() > 3 + policies ? operands.get(3) : size);
  };
}

Behavior decodeArrive(const Qualifiers &qualifiers) {
  bool increments = qualifiers[0].empty();
  return [=](Thread &thread, Operands operands) {
    MBarrier &barrier =
        thread.getBlock().getUnit<MBarriers>().find(thread, operands.get(0));
    if (increments)
      barrier.expectArrival();
    getQueue(thread).arriveWhenDone(thread, barrier);
  };
}

void commitGroup(Thread &thread, Operands) { getQueue(thread).commit(); }

void waitGroup(Thread &thread, Operands operands) {
  getQueue(thread).wait(thread, operands.get(0));
}

void waitAll(Thread &thread, Operands) {
  getQueue(thread).commit();
  getQueue(thread).wait(thread, 0);
}

/// A policy is opaque and changes no result.
void createPolicy(Thread &, Operands operands) { operands.set(0, Slot{0}); }

/// Operands: address, size, and a cache hint. The chip would ignore a stray
/// address, but it shows a mistake.
void prefetchBulk(Thread &thread, Operands operands) {
  constexpr std::uint32_t kGranule = 16;
  std::uint32_t size = operands.get(1);
  if (size % kGranule)
    violate(size, " bytes are not a multiple of ", kGranule);
  locateGlobal(thread.getBlock().getLaunch().memory, AccessKind::Read,
               operands.get<std::uint64_t>(0), size, kGranule);
}

} // namespace

Models getAsyncCopyModels() {
  return {
      {"llvm.nvvm.cp.async.c[ag].shared.global.(4|8|16)(?:.s)?",
       decodeIntrinsic},
      {"cp.async.(ca|cg).shared(?:::cta)?.global(.L2::cache_hint)?(?:.L2::(?:"
       "64|128|256)B)?",
       decodeAssembly},
      {"llvm.nvvm.cp.async.commit.group|cp.async.commit_group",
       always(commitGroup)},
      {"llvm.nvvm.cp.async.wait.group|cp.async.wait_group", always(waitGroup)},
      {"llvm.nvvm.cp.async.wait.all|cp.async.wait_all", always(waitAll)},
      {"(?:llvm.nvvm.)?cp.async.mbarrier.arrive(.noinc)?.shared(?:::cta)?(?:."
       "b64)?",
       decodeArrive},
      {"createpolicy.fractional(?:.L2::evict_[a-z]+)+.b64",
       always(createPolicy)},
      {"llvm.nvvm.cp.async.bulk.prefetch.L2|cp.async.bulk.prefetch.L2.global(?:"
       ".L2::cache_hint)?",
       always(prefetchBulk), kFromSm90},
  };
}

} // namespace mlac::sim::nvidia
