#include "lib/Tune/Timing.h"

#include <cmath>

using llvm::Error;
using llvm::Expected;

namespace mlac::tune {

/// Two equal calls give a clear win less than once in 100 duels, even if the
/// noise is far above the margin.
constexpr size_t kRounds = 11, kMostLosses = 1;
/// A challenger that has been this much slower in each of the first rounds is
/// not worth the others.
constexpr double kHopeless = 1.25;
constexpr size_t kFirstRounds = 3;

/// Enough launches that the two events around them cost next to nothing, and
/// few enough for the driver's queue.
static Expected<size_t> chooseBatch(run::Call &call) {
  constexpr double kSeconds = 2e-3, kMostLaunches = 200;
  Expected<double> seconds = call.timeBatch(1);
  if (!seconds)
    return seconds.takeError();
  return static_cast<size_t>(
      std::ceil(kSeconds / std::max(*seconds, kSeconds / kMostLaunches)));
}

static double getMedian(llvm::SmallVector<double> values) {
  llvm::sort(values);
  return values[values.size() / 2];
}

Expected<Duel> duel(run::Call &challenger, run::Call &holder) {
  std::array calls{&challenger, &holder};
  // The same for both, and as few as the slower needs.
  size_t launches = SIZE_MAX;
  for (run::Call *call : calls) {
    Expected<size_t> own = chooseBatch(*call);
    if (!own)
      return own.takeError();
    launches = std::min(launches, *own);
  }
  llvm::SmallVector<double> times, speedUps;
  for (size_t round : llvm::seq(kRounds)) {
    std::array<double, 2> seconds{};
    // Neither always goes first.
    for (size_t side : {round % 2, 1 - round % 2})
      if (Error error =
              calls[side]->timeBatch(launches).moveInto(seconds[side]))
        return error;
    times.push_back(seconds[0]);
    speedUps.push_back(seconds[1] / seconds[0]);
    if (times.size() == kFirstRounds &&
        *llvm::max_element(speedUps) < 1 / kHopeless)
      break;
  }
  size_t wins = llvm::count_if(
      speedUps, [](double speedUp) { return speedUp > kMargin; });
  return Duel{getMedian(times), getMedian(speedUps),
              wins + kMostLosses >= kRounds};
}

Expected<double> measure(run::Call &call) {
  Expected<size_t> launches = chooseBatch(call);
  if (!launches)
    return launches.takeError();
  llvm::SmallVector<double> times(kRounds);
  for (double &seconds : times)
    if (Error error = call.timeBatch(*launches).moveInto(seconds))
      return error;
  return getMedian(times);
}

} // namespace mlac::tune
