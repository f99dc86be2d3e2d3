// Tells which of two calls is faster, on a device whose speed drifts.

#ifndef MLAC_LIB_TUNE_TIMING_H
#define MLAC_LIB_TUNE_TIMING_H

#include "lib/Harness/Call.h"

namespace mlac::tune {

/// A smaller difference between two times counts as noise.
inline constexpr double kMargin = 1.02;

struct Duel {
  /// Medians over the rounds: of the challenger's time for a launch, and of the
  /// holder's time over the challenger's.
  double seconds, speedUp;
  /// Whether the challenger won nearly every round by the margin.
  bool isClearWin;
};

/// Times the two in turns.
llvm::Expected<Duel> duel(run::Call &challenger, run::Call &holder);

/// The seconds of a launch.
llvm::Expected<double> measure(run::Call &call);

} // namespace mlac::tune

#endif // MLAC_LIB_TUNE_TIMING_H
