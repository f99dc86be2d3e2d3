// A block's sixteen numbered barriers, fences, and waits for other kernels.

#include "runtime/Simulator/nvidia/Warpgroup.h"

namespace mlac::sim::nvidia {
namespace {

class Barriers : public Unit {
public:
  explicit Barriers(Block &block) : block(block) {}

  /// Counts a whole warp. `threads` is 0 for all that have not exited.
  void arrive(Thread &thread, unsigned id, unsigned threads, bool waits) {
    if (id >= barriers.size())
      violate("barrier ", id, " is not one of 0 to 15");
    Barrier &barrier = barriers[id];
    if (barrier.arrived && barrier.threads != threads)
      violate("barrier ", id, " is in use with another thread count, by ",
              *barrier.site);
    barrier.site = &thread.getSite();
    barrier.threads = threads;
    barrier.arrived += kWarpSize;
    thread.getWarp().release(barrier.clock);
    if (waits)
      barrier.waiters.push_back(&thread.getWarp());

    if (!tryToOpen(barrier) && waits)
      thread.sleep(barrier.queue, [this, id] {
        return concat("barrier ", id, ", which ", barriers[id].arrived, " of ",
                      countExpected(barriers[id]), " threads have reached");
      });
  }

  /// The exit of a warp may leave the rest complete.
  bool makeProgress() override {
    return std::ranges::any_of(
        barriers, [&](Barrier &barrier) { return tryToOpen(barrier); });
  }

private:
  struct Barrier {
    const Site *site = nullptr;
    unsigned threads = 0;
    unsigned arrived = 0;
    Clock clock;
    std::vector<Warp *> waiters;
    WaitQueue queue;
  };

  unsigned countExpected(const Barrier &barrier) const {
    return barrier.threads ? barrier.threads
                           : kWarpSize * std::ranges::count_if(block.getWarps(),
                                                               &Warp::alive);
  }

  bool tryToOpen(Barrier &barrier) {
    if (!barrier.arrived || barrier.arrived < countExpected(barrier))
      return false;
    for (Warp *warp : barrier.waiters)
      warp->clock.join(barrier.clock);
    barrier.queue.wakeAll();
    barrier = {};
    return true;
  }

  Block &block;
  std::array<Barrier, 16> barriers;
};

/// Operands: the barrier, and optionally a thread count.
Behavior decodeBarrier(const Qualifiers &qualifiers) {
  bool waits = qualifiers[0] == "sync";
  return [=](Thread &thread, Operands operands) {
    bool counted = operands.size() > 1;
    unsigned threads = counted ? operands.get(1) : 0;
    if (counted && (!threads || threads % kWarpSize))
      violate(threads, " threads are not a whole number of warps");
    thread.meet(kAllLanes, [&] {
      thread.getBlock().getUnit<Barriers>().arrive(thread, operands.get(0),
                                                   threads, waits);
    });
  };
}

/// Covers every access that is ordered before it, so it may stand on either
/// side of the barrier between that and a wgmma or a tensor copy.
void fenceAsyncProxy(Thread &thread, Operands) {
  Warp &warp = thread.getWarp();
  warp.clock.fenced = warp.clock.ordered;
  warp.tick();
}

void awaitPreviousKernel(Thread &thread, Operands) {
  thread.getBlock().awaitPreviousKernel();
}

void launchDependents(Thread &thread, Operands) {
  thread.getBlock().allowNextKernel();
}

} // namespace

Models getBarrierModels() {
  return {
      {"llvm.nvvm.barrier.cta.(sync|arrive)(?:.aligned)?.(?:all|count)",
       decodeBarrier},
      {"bar(?:rier)?(?:.cta)?.(sync|arrive)(?:.aligned)?", decodeBarrier},
      {"(?:llvm.nvvm.)?fence.proxy.async(?:.shared(?:_|::)(?:cta|cluster))?",
       always(fenceAsyncProxy), kFromSm90},
      {"(?:llvm.nvvm.)?griddepcontrol.wait", always(awaitPreviousKernel),
       kFromSm90},
      {"llvm.nvvm.griddepcontrol.launch.dependents|griddepcontrol.launch_"
       "dependents",
       always(launchDependents), kFromSm90},
      // The kernel's own code makes the access. Stronger orders add a fence.
      {"atomicrmw.block", always(doNothing)},
  };
}

} // namespace mlac::sim::nvidia
