// A block's shared memory, with a record of who last touched each byte.

#ifndef MLAC_RUNTIME_SIMULATOR_SHAREDMEMORY_H
#define MLAC_RUNTIME_SIMULATOR_SHAREDMEMORY_H

#include "runtime/Simulator/Clock.h"
#include "runtime/Simulator/Image.h"

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace mlac::sim {

/// Who makes an access, and what is ordered before it.
struct Accessor {
  const Site *site;
  unsigned agent;
  Time time;
  const Clock *clock;
  /// Whether a warp makes it through the async proxy, as a matrix unit does.
  bool isAsyncProxy = false;
};

/// Two accesses to a byte race unless both read, both are atomic, or the clock
/// of the later one covers the earlier. That does not depend on which came
/// first, so one run finds a race that any order of the warps would expose.
class SharedMemory {
public:
  /// `blockAgents` is the number of warps' agents that each block of a cluster
  /// has, or 0 without clusters.
  SharedMemory(std::uint32_t size, unsigned blockAgents);

  /// Poisons the bytes and forgets their history, for the next block.
  void reset();

  /// Checks and records an access, and returns its host address.
  std::byte *access(const Accessor &accessor, AccessKind kind,
                    std::uint32_t address, std::uint64_t size,
                    std::uint32_t alignment);

  /// Starts an asynchronous write of 4, 8 or 16 aligned bytes. Nothing may
  /// touch them until it lands.
  std::byte *startCopy(const Accessor &accessor, std::uint32_t address,
                       std::uint32_t size);

  /// Ends it. With `storeTime` it counts as an ordinary store at that time of
  /// its agent; without, it keeps its starting time and needs no proxy fence.
  void landCopy(std::uint32_t address, std::optional<Time> storeTime);

  /// Says what reports call a matrix agent that is not a warpgroup's.
  void nameAgent(unsigned agent, std::string name) {
    agentNames[agent] = std::move(name);
  }

private:
  static constexpr std::uint32_t kCellBytes = 16;

  struct alignas(64) Line {
    std::array<std::uint32_t, 16> words;
  };

  enum class Use : std::uint8_t { Read, Write, Atomic, Copying, Copied };

  struct Record {
    const Site *site;
    Time time;
    /// One bit for each byte of the cell.
    std::uint16_t bytes;
    std::uint8_t agent;
    Use use;
  };

  std::byte *touch(const Accessor &accessor, Use use, std::uint32_t address,
                   std::uint64_t count, std::uint32_t alignment);
  void touchCell(std::vector<Record> &cell, Record access,
                 const Accessor &accessor, std::uint32_t cellOffset) const;
  void checkOrder(const Record &earlier, const Record &access,
                  const Accessor &accessor, std::uint32_t cellOffset) const;
  std::string describeAgent(unsigned agent) const;

  std::uint32_t size;
  unsigned blockAgents;
  std::map<unsigned, std::string> agentNames;
  std::vector<Line> lines;
  std::vector<std::vector<Record>> cells;
};

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_SHAREDMEMORY_H
