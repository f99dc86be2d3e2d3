// barrier.cluster, which all the threads of a cluster share.

#include "runtime/Simulator/Block.h"

namespace mlac::sim::nvidia {
namespace {

/// A unit of the cluster's first block.
class ClusterBarrier : public Unit {
public:
  explicit ClusterBarrier(Block &block) : cluster(block.getCluster()) {}

  void arrive(Thread &thread, LaneMask lanes, bool releases) {
    Warp &warp = thread.getWarp();
    if (owesWait[warp.agent] & lanes)
      violate("arrives again before it has waited");
    owesWait[warp.agent] |= lanes;
    arrived[warp.agent] |= lanes;
    if (releases)
      gathered.join(warp.clock);
    else
      gathered.joinRelaxed(warp.clock);
    warp.tick();
    makeProgress();
  }

  void wait(Thread &thread, LaneMask lanes) {
    Warp &warp = thread.getWarp();
    if (lanes & ~owesWait[warp.agent])
      violate("waits without having arrived");
    if (arrived[warp.agent] & lanes)
      thread.sleep(queue, [this] {
        return concat("the cluster's barrier, which lacks ", countMissing(),
                      " threads");
      });
    owesWait[warp.agent] &= ~lanes;
    warp.clock.join(completed);
  }

  /// Opens it if it is complete, which the exit of a thread can also bring
  /// about.
  bool makeProgress() override {
    if (arrived == Masks{} || countMissing())
      return false;
    arrived = {};
    completed = gathered;
    queue.wakeAll();
    return true;
  }

private:
  /// For each warp's agent.
  using Masks = std::array<LaneMask, kMaxClusterWarps>;

  int countMissing() const {
    int missing = 0;
    for (Block &block : cluster)
      for (const Warp &warp : block.getWarps())
        missing += std::popcount(warp.alive & ~arrived[warp.agent]);
    return missing;
  }

  std::deque<Block> &cluster;
  Masks arrived{}, owesWait{};
  Clock gathered, completed;
  WaitQueue queue;
};

/// Qualifiers: what it does, its ordering, and whether it is aligned.
Behavior decodeBarrier(const Qualifiers &qualifiers) {
  bool waits = qualifiers[0] == "wait";
  bool releases = qualifiers[1] != ".relaxed";
  bool isAligned = !qualifiers[2].empty();
  return [=](Thread &thread, Operands) {
    auto &barrier =
        thread.getBlock().getCluster().front().getUnit<ClusterBarrier>();
    LaneMask members = isAligned ? kAllLanes : thread.getLaneBit();
    thread.meet(members, [&] {
      LaneMask lanes = members & thread.getWarp().alive;
      if (waits)
        barrier.wait(thread, lanes);
      else
        barrier.arrive(thread, lanes, releases);
    });
  };
}

} // namespace

Models getClusterBarrierModels() {
  return {
      {"(?:llvm.nvvm.)?barrier.cluster.(arrive)(.relaxed|.release)?(.aligned)?",
       decodeBarrier, kFromSm90},
      {"(?:llvm.nvvm.)?barrier.cluster.(wait)(.acquire)?(.aligned)?",
       decodeBarrier, kFromSm90},
  };
}

} // namespace mlac::sim::nvidia
