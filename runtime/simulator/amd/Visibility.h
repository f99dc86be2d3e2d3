// How one wave's accesses to LDS become ordered before another's.

#ifndef MLAC_RUNTIME_SIMULATOR_AMD_VISIBILITY_H
#define MLAC_RUNTIME_SIMULATOR_AMD_VISIBILITY_H

#include "runtime/simulator/amd/Wave.h"

namespace mlac::sim::amd {

/// Barriers and atomics order nothing themselves. They carry what a release
/// fence before them covered, to an acquire fence after them.
class Visibility : public Unit {
public:
  explicit Visibility(Block &block) : waves(block.getWarps().size()) {}

  void release(Warp &wave) { wave.release(waves[wave.index].released); }
  void acquire(Warp &wave) { wave.clock.join(waves[wave.index].received); }

  void send(const Warp &wave, Clock &carrier) const {
    carrier.join(waves[wave.index].released);
  }
  void receive(const Warp &wave, const Clock &carrier) {
    waves[wave.index].received.join(carrier);
  }

private:
  struct PerWave {
    Clock released, received;
  };
  std::vector<PerWave> waves;
};

} // namespace mlac::sim::amd

#endif // MLAC_RUNTIME_SIMULATOR_AMD_VISIBILITY_H
