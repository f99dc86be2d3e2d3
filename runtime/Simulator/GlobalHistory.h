// Finds races in global memory, from a record of who touched each byte of a
// launch's writable tensors. All of the launch's host threads share it.

#ifndef MLAC_RUNTIME_SIMULATOR_GLOBALHISTORY_H
#define MLAC_RUNTIME_SIMULATOR_GLOBALHISTORY_H

#include "runtime/Simulator/GlobalOrder.h"

#include <mutex>
#include <unordered_map>

namespace mlac::sim {

/// Two accesses to a byte race if one writes, they are not both atomic, and
/// nothing orders them. Reads are recorded as well as writes, so it does not
/// matter which of the two ran first.
class GlobalHistory {
public:
  /// If the kernel has no release fence, nothing can order two clusters.
  explicit GlobalHistory(bool canRelease) : canRelease(canRelease) {}

  /// Checks and records an access by `thread` to `range`.
  void record(const Thread &thread, GlobalUse use, const MemoryRange &range,
              std::uint64_t address, std::uint64_t size);

  /// Held during each atomic, so that its value and its clock change together.
  std::mutex atomicMutex;

  // Under that mutex: an update leaves what its thread has released at its
  // address, a read finds what is there, and a store replaces it.
  void send(const Thread &thread, std::uint64_t address);
  void receive(const Thread &thread, std::uint64_t address) const;
  void forget(std::uint64_t address) { carriers.erase(address); }

private:
  static constexpr std::uint64_t kCellBytes = 16, kPageCells = 64, kShards = 64;

  struct Record {
    const Site *site;
    Epoch epoch;
    /// One bit for each byte of the cell.
    std::uint16_t bytes;
    GlobalUse use;
  };
  using Cell = std::vector<Record>;

  struct Shard {
    std::mutex mutex;
    std::unordered_map<std::uint64_t, std::array<Cell, kPageCells>> pages;
  };

  static bool check(const Record &earlier, const Record &access,
                    const Thread &thread, const MemoryRange &range,
                    std::uint64_t cellAddress);
  bool addsNothing(const Cell &cell, const Record &access) const;
  void add(Cell &cell, const Record &access) const;

  bool canRelease;
  std::array<Shard, kShards> shards;
  std::unordered_map<std::uint64_t, SparseClock> carriers;
};

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_GLOBALHISTORY_H
