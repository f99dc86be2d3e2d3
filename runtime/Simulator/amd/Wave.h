// What the models of AMD's CDNA chips have in common.

#ifndef MLAC_RUNTIME_SIMULATOR_AMD_WAVE_H
#define MLAC_RUNTIME_SIMULATOR_AMD_WAVE_H

#include "runtime/Simulator/Block.h"

namespace mlac::sim::amd {

inline constexpr unsigned kWaveSize = 64;
/// A wave is four rows of lanes.
inline constexpr unsigned kRowSize = 16;

inline constexpr const char *kFromCdna4 = "gfx950";

/// An instruction that a wave executes once: `act(thread, active)`, where
/// `thread` is one of the active lanes.
template <typename Act>
Behavior inStep(Act act) {
  return [act](Thread &thread, Operands) {
    thread.converge([&](LaneMask active) { act(thread, active); });
  };
}

/// One that is undefined unless every lane is active: `act(thread, lanes)`.
template <typename Act>
Behavior onWholeWave(Act act) {
  return inStep([act](Thread &thread, LaneMask active) {
    if (active != kAllLanes)
      violate("needs the whole wave, but lane ", std::countr_one(active),
              " is not active");
    act(thread, thread.getWarp().lanes);
  });
}

} // namespace mlac::sim::amd

#endif // MLAC_RUNTIME_SIMULATOR_AMD_WAVE_H
