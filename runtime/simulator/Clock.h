// Vector clocks: what is certain to have happened, in whatever order warps run.

#ifndef MLAC_RUNTIME_SIMULATOR_CLOCK_H
#define MLAC_RUNTIME_SIMULATOR_CLOCK_H

#include <algorithm>
#include <array>
#include <cstdint>

namespace mlac::sim {

/// An agent does things in order: it is a warp, or the asynchronous matrix unit
/// of a warpgroup. Warps come first.
inline constexpr unsigned kMaxWarps = 32;
inline constexpr unsigned kMaxAgents = kMaxWarps + kMaxWarps / 4;

using Time = std::int32_t;

struct Clock {
  /// For each agent, the last time whose accesses are ordered before now.
  std::array<Time, kMaxAgents> ordered{};
  /// The same, counting only accesses that a proxy fence has followed.
  std::array<Time, kMaxAgents> fenced{};

  /// Learns what `other` knows.
  void join(const Clock &other) {
    for (unsigned agent = 0; agent < kMaxAgents; ++agent) {
      ordered[agent] = std::max(ordered[agent], other.ordered[agent]);
      fenced[agent] = std::max(fenced[agent], other.fenced[agent]);
    }
  }

  /// Forgets what `other` does not know.
  void intersect(const Clock &other) {
    for (unsigned agent = 0; agent < kMaxAgents; ++agent) {
      ordered[agent] = std::min(ordered[agent], other.ordered[agent]);
      fenced[agent] = std::min(fenced[agent], other.fenced[agent]);
    }
  }
};

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_CLOCK_H
