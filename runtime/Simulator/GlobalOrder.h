// Which accesses to global memory are ordered before a thread's next one.
//
// Within a cluster, the warps' clocks say. Between clusters, order comes only
// from this chain, in which each arrow is program order or a barrier:
//
//   store -> release fence, atomic update | atomic read, acquire fence -> load
//
// The release fence takes a snapshot of all that is ordered before it. The
// update leaves that at its address, where the read finds it. The acquire fence
// then gives it to every access that is ordered after the fence.

#ifndef MLAC_RUNTIME_SIMULATOR_GLOBALORDER_H
#define MLAC_RUNTIME_SIMULATOR_GLOBALORDER_H

#include "runtime/Simulator/Block.h"
#include "runtime/Simulator/SparseClock.h"

#include <map>

namespace mlac::sim {

/// When some lanes of one warp did something.
struct Epoch {
  LaneMask lanes;
  std::int32_t cluster;
  /// The warp's time, and the number of the lanes' next release fence.
  Time time, release;
  std::uint8_t agent;
};

/// A unit of the cluster's first block.
class GlobalOrder : public Unit {
public:
  explicit GlobalOrder(Block &) {}
  static GlobalOrder &of(const Thread &thread) {
    return thread.getBlock().getCluster().front().getUnit<GlobalOrder>();
  }

  static Epoch now(const Thread &thread);

  /// The lanes of `earlier` that neither program order nor a barrier puts
  /// before `thread`.
  static LaneMask findUnorderedInCluster(const Epoch &earlier,
                                         const Thread &thread);
  /// Those that no chain of releases and acquires does either.
  LaneMask findUnordered(const Epoch &earlier, const Thread &thread) const;

  // Fences.
  void release(Thread &thread);
  void acquire(const Thread &thread);

  /// The snapshot of the thread's last release fence.
  SparseClock getReleased(const Thread &thread) const;
  /// Keeps what an atomic has read for the thread's next acquire fence.
  void receive(const Thread &thread, const SparseClock &carrier);

private:
  struct Acquired {
    Epoch epoch;
    /// With all that the thread acquired before.
    SparseClock clock;
  };
  struct PerThread {
    SparseClock released;
    /// What its atomics have read since its last acquire.
    SparseClock received;
    std::vector<Acquired> acquired;
  };

  /// The last of `other`'s acquires that is ordered before `thread`, or null.
  static const SparseClock *findAcquired(const PerThread &other,
                                         const Thread &thread);

  std::map<const Thread *, PerThread> threads;
};

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_GLOBALORDER_H
