// Vector clocks: what is certain to have happened, in whatever order warps run.

#ifndef MLAC_RUNTIME_SIMULATOR_CLOCK_H
#define MLAC_RUNTIME_SIMULATOR_CLOCK_H

#include <algorithm>
#include <array>
#include <cstdint>

namespace mlac::sim {

/// The most warps in a block, and in a cluster.
inline constexpr unsigned kMaxWarps = 32;
inline constexpr unsigned kMaxClusterWarps = 64;
/// The most waves in an AMD block.
inline constexpr unsigned kMaxWaves = 16;
inline constexpr unsigned kWarpsPerGroup = 4;

/// An agent does things in order: it is a warp, or the asynchronous matrix unit
/// of a warpgroup, or of a thread that issues tcgen05.mma. The warps of a
/// cluster come first, block by block.
inline constexpr unsigned kMaxAgents =
    kMaxClusterWarps + kMaxClusterWarps / kWarpsPerGroup;

inline unsigned getMatrixAgent(unsigned warpAgent) {
  return kMaxClusterWarps + warpAgent / kWarpsPerGroup;
}

using Time = std::int32_t;

struct Clock {
  /// For each agent, the last time whose accesses are ordered before now.
  std::array<Time, kMaxAgents> ordered{};
  /// The same, counting only accesses that a proxy fence has followed.
  std::array<Time, kMaxAgents> fenced{};
  /// Times that a relaxed barrier shows to be past. It orders no access.
  std::array<Time, kMaxAgents> passed{};
  /// An AMD fence may cover LDS alone, so there `ordered` is for LDS and this
  /// is for global memory. Only `joinGlobal` changes it.
  std::array<Time, kMaxWaves> global{};

  bool hasPassed(unsigned agent, Time time) const {
    return time <= std::max(ordered[agent], passed[agent]);
  }

  /// Learns what `other` knows.
  void join(const Clock &other) {
    combine(other, [](Time a, Time b) { return std::max(a, b); });
  }

  void joinGlobal(const Clock &other) {
    for (unsigned wave = 0; wave < kMaxWaves; ++wave)
      global[wave] = std::max(global[wave], other.global[wave]);
  }

  /// Learns only what `other` knows to be past.
  void joinRelaxed(const Clock &other) {
    for (unsigned agent = 0; agent < kMaxAgents; ++agent)
      passed[agent] =
          std::max({passed[agent], other.passed[agent], other.ordered[agent]});
  }

  /// Forgets what `other` does not know.
  void intersect(const Clock &other) {
    combine(other, [](Time a, Time b) { return std::min(a, b); });
  }

private:
  template <typename Pick>
  void combine(const Clock &other, Pick pick) {
    for (auto times : {&Clock::ordered, &Clock::fenced, &Clock::passed})
      std::ranges::transform(this->*times, other.*times, (this->*times).begin(),
                             pick);
  }
};

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_CLOCK_H
