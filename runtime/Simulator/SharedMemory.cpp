#include "runtime/Simulator/SharedMemory.h"

#include "runtime/Simulator/Violation.h"

#include <bit>

namespace mlac::sim {

SharedMemory::SharedMemory(std::uint32_t size, unsigned blockAgents)
    : size(size), blockAgents(blockAgents), lines(size / sizeof(Line) + 1),
      cells(size / kCellBytes + 1) {}

void SharedMemory::reset() {
  for (Line &line : lines)
    line.words.fill(kPoison);
  for (std::vector<Record> &cell : cells)
    cell.clear();
  agentNames.clear();
}

std::byte *SharedMemory::access(const Accessor &accessor, AccessKind kind,
                                std::uint32_t address, std::uint64_t size,
                                std::uint32_t alignment) {
  Use use = Use::Read;
  if (kind != AccessKind::Read)
    use = kind == AccessKind::Write ? Use::Write : Use::Atomic;
  return touch(accessor, use, address, size, alignment);
}

std::byte *SharedMemory::startCopy(const Accessor &accessor,
                                   std::uint32_t address, std::uint32_t size) {
  return touch(accessor, Use::Copying, address, size, size);
}

void SharedMemory::landCopy(std::uint32_t address,
                            std::optional<Time> storeTime) {
  std::uint32_t offset = address - kSharedBase;
  for (Record &record : cells[offset / kCellBytes]) {
    if (record.use != Use::Copying ||
        !(record.bytes >> offset % kCellBytes & 1))
      continue;
    record.use = storeTime ? Use::Write : Use::Copied;
    record.time = storeTime.value_or(record.time);
  }
}

std::byte *SharedMemory::touch(const Accessor &accessor, Use use,
                               std::uint32_t address, std::uint64_t count,
                               std::uint32_t alignment) {
  std::uint32_t begin = address - kSharedBase;
  if (begin > size || count > size - begin)
    violate("out of bounds: ", count, " bytes at offset ",
            static_cast<std::int32_t>(begin), " of shared memory, which has ",
            size, " bytes");
  if (address & (alignment - 1))
    violate("not aligned to ", alignment, ": ", count, " bytes at offset ",
            begin, " of shared memory");

  auto end = static_cast<std::uint32_t>(begin + count);
  for (std::uint32_t offset = begin; offset < end;) {
    std::uint32_t first = offset % kCellBytes;
    std::uint32_t length = std::min(kCellBytes - first, end - offset);
    Record access{accessor.site, accessor.time,
                  static_cast<std::uint16_t>(((1U << length) - 1) << first),
                  static_cast<std::uint8_t>(accessor.agent), use};
    touchCell(cells[offset / kCellBytes], access, accessor, offset - first);
    offset += length;
  }
  return reinterpret_cast<std::byte *>(lines.data()) + begin;
}

void SharedMemory::touchCell(std::vector<Record> &cell, Record access,
                             const Accessor &accessor,
                             std::uint32_t cellOffset) const {
  bool exclusive = access.use != Use::Read && access.use != Use::Atomic;
  for (std::size_t index = 0; index < cell.size();) {
    Record &earlier = cell[index];
    if (earlier.bytes & access.bytes) {
      bool alike = earlier.use == access.use;
      if (exclusive || !alike)
        checkOrder(earlier, access, accessor, cellOffset);
      // Whatever is ordered after this access is then after the earlier one
      // too.
      if (exclusive || (alike && earlier.agent == access.agent))
        earlier.bytes &= ~access.bytes;
    }
    if (earlier.bytes) {
      ++index;
    } else {
      earlier = cell.back();
      cell.pop_back();
    }
  }
  cell.push_back(access);
}

void SharedMemory::checkOrder(const Record &earlier, const Record &access,
                              const Accessor &accessor,
                              std::uint32_t cellOffset) const {
  const Clock &clock = *accessor.clock;
  const char *problem = nullptr;
  bool byWarp = earlier.agent < kMaxClusterWarps;
  bool crossesProxies =
      byWarp && (accessor.isAsyncProxy || access.agent >= kMaxClusterWarps);
  if (earlier.use == Use::Copying)
    problem = "no wait has completed";
  else if (earlier.time > clock.ordered[earlier.agent])
    problem =
        byWarp ? "no barrier orders this after" : "no wait orders this after";
  else if (crossesProxies && earlier.use != Use::Copied &&
           earlier.time > clock.fenced[earlier.agent])
    problem = "no proxy fence follows";
  if (!problem)
    return;

  unsigned common = earlier.bytes & access.bytes;
  violate("race at offset ", cellOffset + std::countr_zero(common),
          " of shared memory: ", problem, " ", *earlier.site, " by ",
          describeAgent(earlier.agent));
}

std::string SharedMemory::describeAgent(unsigned agent) const {
  if (auto named = agentNames.find(agent); named != agentNames.end())
    return named->second;
  bool isWarp = agent < kMaxClusterWarps;
  unsigned warp = isWarp ? agent : (agent - kMaxClusterWarps) * kWarpsPerGroup;
  std::string rank;
  if (blockAgents) {
    rank = concat(" of rank ", warp / blockAgents);
    warp %= blockAgents;
  }
  return isWarp ? concat("warp ", warp, rank)
                : concat("warpgroup ", warp / kWarpsPerGroup, rank);
}

} // namespace mlac::sim
