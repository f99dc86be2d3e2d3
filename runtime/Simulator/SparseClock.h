// What one cluster knows of others, after a chain of releases and acquires.

#ifndef MLAC_RUNTIME_SIMULATOR_SPARSECLOCK_H
#define MLAC_RUNTIME_SIMULATOR_SPARSECLOCK_H

#include "runtime/Simulator/Clock.h"

#include <memory>
#include <vector>

namespace mlac::sim {

/// A vector clock over a whole launch, which lists only the times that it
/// knows. It never changes, so copies share their entries.
class SparseClock {
public:
  /// A warp or a thread of any cluster.
  using Key = std::uint64_t;
  using Entries = std::vector<std::pair<Key, Time>>;

  static Key ofWarp(std::int64_t cluster, unsigned agent) {
    return Key(cluster) << 16 | agent << 8;
  }
  static Key ofThread(std::int64_t cluster, unsigned agent, unsigned lane) {
    return ofWarp(cluster, agent) + 1 + lane;
  }

  SparseClock() = default;
  /// No key may come twice.
  explicit SparseClock(Entries known);

  bool empty() const { return !entries; }
  /// Whether the two share their entries.
  bool isCopyOf(const SparseClock &other) const {
    return entries == other.entries;
  }
  /// 0 if it knows nothing of `key`.
  Time operator[](Key key) const;
  void join(const SparseClock &other);

private:
  /// Sorted by key.
  std::shared_ptr<const Entries> entries;
};

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_SPARSECLOCK_H
