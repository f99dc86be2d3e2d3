// The mbarriers of a block, and who may use them when.

#ifndef MLAC_RUNTIME_SIMULATOR_NVIDIA_MBARRIERS_H
#define MLAC_RUNTIME_SIMULATOR_NVIDIA_MBARRIERS_H

#include "runtime/Simulator/nvidia/MBarrier.h"

#include <map>

namespace mlac::sim::nvidia {

class MBarriers : public Unit {
public:
  explicit MBarriers(Block &block);

  void initialize(Thread &thread, std::uint32_t address, std::uint32_t count);

  /// Lets a relaxed barrier carry the initialisations that `thread` has made.
  void fenceInitializations(const Thread &thread);

  /// `thread` may be in any block of the cluster.
  MBarrier &find(Thread &thread, std::uint32_t address);

  /// Tests a phase. A first failure returns false, as a time-out would; a
  /// thread that asks again is in a loop, and sleeps.
  bool tryWait(Thread &thread, std::uint32_t address, std::uint32_t parity);

  bool makeProgress() override;
  void checkExit() override;

private:
  struct Entry {
    MBarrier barrier;
    const Thread *initializer;
    Time initialized;
    std::optional<Time> fenced;
  };

  struct Visit {
    const Thread *thread;
    const Site *site;
    Time time;
  };

  Block &block;
  std::map<std::uint32_t, Entry> barriers;
  /// The last use by each warp of another block, by agent.
  std::map<unsigned, Visit> visits;
  /// For each thread, the wait that it last failed.
  std::vector<const Site *> failed;
};

} // namespace mlac::sim::nvidia

#endif // MLAC_RUNTIME_SIMULATOR_NVIDIA_MBARRIERS_H
