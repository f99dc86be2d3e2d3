// Checks accesses to a launch's tensors.

#ifndef MLAC_RUNTIME_SIMULATOR_GLOBALMEMORY_H
#define MLAC_RUNTIME_SIMULATOR_GLOBALMEMORY_H

#include "runtime/Simulator/Image.h"
#include "runtime/Simulator/Simulator.h"

namespace mlac::sim {

enum class GlobalUse : std::uint8_t {
  Read,
  Write,
  AtomicRead,
  /// A store, or an update whose result is not used.
  AtomicWrite,
  /// An update whose result is used.
  AtomicFetch,
};

/// The earlier of two accesses that race.
struct GlobalRace {
  const MemoryRange *range;
  std::uint64_t offset;
  const Site *site;
  std::int64_t block;
  unsigned thread;

  [[noreturn]] void report() const;
};

/// Returns the one of `ranges` that allows the access.
const MemoryRange &locateGlobal(std::span<const MemoryRange> ranges,
                                AccessKind kind, std::uint64_t address,
                                std::uint64_t size, std::uint32_t alignment);

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_GLOBALMEMORY_H
