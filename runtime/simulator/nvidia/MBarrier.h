// Barriers that live in shared memory and complete in phases.

#ifndef MLAC_RUNTIME_SIMULATOR_NVIDIA_MBARRIER_H
#define MLAC_RUNTIME_SIMULATOR_NVIDIA_MBARRIER_H

#include "runtime/simulator/Block.h"

#include <deque>
#include <map>

namespace mlac::sim::nvidia {

class MBarrier {
public:
  MBarrier(std::uint32_t address, std::uint32_t expected)
      : address(address), expected(expected), pending(expected) {}

  /// Makes the current phase need one more arrival.
  void expectArrival() { ++pending; }

  void arrive(Warp &warp, std::uint32_t count);

  /// Arrives once for `warp` as it is now, but only when some thread cannot go
  /// on without that. `finish` is called first.
  void arriveLater(Warp &warp, std::function<void()> finish);

  /// Whether the phase with `parity` is the one before the current one. If so,
  /// `warp` is ordered after its arrivals.
  bool test(Warp &warp, std::uint32_t parity) const;

  void sleepUntilNextPhase(Thread &thread);

  bool isAwaited() const { return !queue.empty(); }
  bool hasLateArrivals() const { return !late.empty(); }

  /// Makes late arrivals until the phase completes or none is left.
  void makeLateArrivals();

  std::uint64_t getPhase() const { return phase; }

private:
  struct LateArrival {
    Clock clock;
    std::function<void()> finish;
  };

  void countDown(std::uint32_t count);

  std::uint32_t address;
  std::uint32_t expected;
  std::uint32_t pending;
  std::uint64_t phase = 0;
  /// What the arrivals so far released, and those up to the last whole phase.
  Clock gathered, completed;
  std::deque<LateArrival> late;
  WaitQueue queue;
};

class MBarriers : public Unit {
public:
  explicit MBarriers(Block &block);

  void initialize(Thread &thread, std::uint32_t address, std::uint32_t count);
  MBarrier &find(Thread &thread, std::uint32_t address);

  /// Tests a phase. A first failure returns false, as a time-out would; a
  /// thread that asks again is in a loop, and sleeps.
  bool tryWait(Thread &thread, std::uint32_t address, std::uint32_t parity);

  bool makeProgress() override;

private:
  Block &block;
  std::map<std::uint32_t, MBarrier> barriers;
  /// For each thread, the wait that it last failed.
  std::vector<const Site *> failed;
};

} // namespace mlac::sim::nvidia

#endif // MLAC_RUNTIME_SIMULATOR_NVIDIA_MBARRIER_H
