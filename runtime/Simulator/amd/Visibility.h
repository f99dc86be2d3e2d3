// How one wave's accesses become ordered before another's.

#ifndef MLAC_RUNTIME_SIMULATOR_AMD_VISIBILITY_H
#define MLAC_RUNTIME_SIMULATOR_AMD_VISIBILITY_H

#include "runtime/Simulator/amd/Wave.h"

namespace mlac::sim::amd {

/// Barriers and atomics order nothing themselves. They carry what a release
/// fence before them covered, to an acquire fence after them.
class Visibility : public Unit {
public:
  explicit Visibility(Block &block) : waves(block.getWarps().size()) {}

  /// What a fence orders between the waves of a block.
  struct Spaces {
    bool lds, global;
  };

  /// Any release fence orders the wave's own lanes.
  void release(Warp &wave, Spaces spaces) {
    Clock &released = waves[wave.index].released;
    wave.clock.global[wave.agent] = wave.now();
    if (spaces.lds)
      released.join(wave.clock);
    if (spaces.global)
      released.joinGlobal(wave.clock);
    wave.tick();
  }
  void acquire(Warp &wave, Spaces spaces) {
    if (spaces.lds)
      wave.clock.join(waves[wave.index].received);
    if (spaces.global)
      wave.clock.joinGlobal(waves[wave.index].received);
  }

  void send(const Warp &wave, Clock &carrier) const {
    carrier.join(waves[wave.index].released);
    carrier.joinGlobal(waves[wave.index].released);
  }
  void receive(const Warp &wave, const Clock &carrier) {
    waves[wave.index].received.join(carrier);
    waves[wave.index].received.joinGlobal(carrier);
  }

private:
  struct PerWave {
    Clock released, received;
  };
  std::vector<PerWave> waves;
};

} // namespace mlac::sim::amd

#endif // MLAC_RUNTIME_SIMULATOR_AMD_VISIBILITY_H
