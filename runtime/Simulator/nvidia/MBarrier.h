// A barrier that lives in shared memory and completes in phases.

#ifndef MLAC_RUNTIME_SIMULATOR_NVIDIA_MBARRIER_H
#define MLAC_RUNTIME_SIMULATOR_NVIDIA_MBARRIER_H

#include "runtime/Simulator/Block.h"

#include <deque>

namespace mlac::sim::nvidia {

class MBarrier {
public:
  MBarrier(std::uint32_t address, std::uint32_t expected)
      : address(address), expected(expected), pending(expected) {}

  /// Makes the current phase need one more arrival.
  void expectArrival() { ++pending; }

  /// Makes the current phase need that many more bytes of asynchronous stores.
  void expectBytes(std::uint32_t bytes) { pendingBytes += bytes; }

  /// Takes over a store that `thread` has started. It lands, and its bytes
  /// count, only when nothing else keeps an awaited phase from completing.
  void trackStore(const Thread &thread, std::uint32_t target,
                  std::uint32_t size);
  /// The same for a copy, which the matrix unit sees without a proxy fence.
  void trackCopy(const Thread &thread, std::uint32_t target,
                 std::uint32_t size);
  /// Makes what has been taken over release all that `warp` has done.
  void orderAfter(Warp &warp) { warp.release(storing); }

  /// One of the stores that have not landed, or null.
  const Site *getStoreInFlight() const {
    return stores.empty() ? nullptr : stores.back().site;
  }

  void arrive(Warp &warp, std::uint32_t count);

  /// Arrives once for `warp` as it is now, but only when some thread cannot go
  /// on without that. `finish` is called first. The arrival also releases
  /// `completes`.
  void arriveLater(Warp &warp, std::function<void()> finish,
                   const Clock &completes = {});

  /// Whether the phase with `parity` is the one before the current one. If so,
  /// `warp` is ordered after its arrivals.
  bool test(Warp &warp, std::uint32_t parity) const;

  void sleepUntilNextPhase(Thread &thread);

  bool isAwaited() const { return !queue.empty(); }
  bool hasLateWork() const { return pending ? !late.empty() : !stores.empty(); }

  /// Makes late arrivals, and lands stores in `shared`, until the phase
  /// completes or nothing is left.
  void finishLateWork(SharedMemory &shared);

  std::uint64_t getPhase() const { return phase; }

private:
  struct LateArrival {
    Clock clock;
    std::function<void()> finish;
  };

  struct Store {
    const Site *site;
    std::uint32_t address, size;
    std::optional<Time> time;
  };

  void countDown(std::uint32_t count);

  std::uint32_t address;
  std::uint32_t expected;
  std::uint32_t pending;
  std::int64_t pendingBytes = 0;
  std::uint64_t phase = 0;
  /// What the arrivals so far released, and those up to the last whole phase.
  Clock gathered, completed;
  std::deque<LateArrival> late;
  std::vector<Store> stores;
  /// What those stores will release.
  Clock storing;
  WaitQueue queue;
};

} // namespace mlac::sim::nvidia

#endif // MLAC_RUNTIME_SIMULATOR_NVIDIA_MBARRIER_H
