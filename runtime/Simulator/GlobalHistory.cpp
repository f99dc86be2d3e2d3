#include "runtime/Simulator/GlobalHistory.h"

#include <optional>

namespace mlac::sim {

using enum GlobalUse;

static bool writes(GlobalUse use) { return use != Read && use != AtomicRead; }
static bool isAtomic(GlobalUse use) { return use != Read && use != Write; }

/// Reports a race, or else returns whether `access` makes `earlier` redundant:
/// whatever races with the one would then race with the other.
bool GlobalHistory::check(const Record &earlier, const Record &access,
                          const Thread &thread, const MemoryRange &range,
                          std::uint64_t cellAddress) {
  // An update whose result is used has seen the updates before it. So the last
  // block to count may reset the counter with a plain store.
  if (access.use == AtomicFetch && isAtomic(earlier.use) && writes(earlier.use))
    return true;
  if ((isAtomic(earlier.use) && isAtomic(access.use)) ||
      (!writes(earlier.use) && !writes(access.use)))
    return earlier.use == access.use &&
           !GlobalOrder::findUnorderedInCluster(earlier.epoch, thread);

  Block &block = thread.getBlock();
  bool areStores = earlier.use == Write && access.use == Write;
  if (areStores && block.allowsCollidingStores())
    return true;
  LaneMask lanes = GlobalOrder::of(thread).findUnordered(earlier.epoch, thread);
  if (!lanes)
    return access.use == Write;

  std::uint16_t common = earlier.bytes & access.bytes;
  unsigned blockAgents = block.getGrid().countBlockAgents();
  GlobalRace race{
      .range = &range,
      .offset = cellAddress + std::countr_zero(common) -
                reinterpret_cast<std::uintptr_t>(range.begin),
      .site = earlier.site,
      .block = earlier.epoch.cluster * block.getImage().clusterSize +
               earlier.epoch.agent / blockAgents,
      .thread = earlier.epoch.agent % blockAgents * block.getImage().warpSize +
                std::countr_zero(lanes)};
  // Threads that hold copies of a tile's element all store it.
  if (!areStores || earlier.site != access.site ||
      race.block != block.getIndex())
    race.report();
  block.requireSameValue(race, std::popcount(common));
  return false;
}

/// Where nothing can order two clusters, an access that conflicts with `access`
/// already races with one of any two clusters that have done the same.
bool GlobalHistory::addsNothing(const Cell &cell, const Record &access) const {
  if (canRelease)
    return false;
  std::optional<std::int32_t> first;
  return std::ranges::any_of(cell, [&](const Record &earlier) {
    if (earlier.use != access.use || (access.bytes & ~earlier.bytes))
      return false;
    first = first.value_or(earlier.epoch.cluster);
    return earlier.epoch.cluster != first;
  });
}

/// Lanes that do the same share a record.
void GlobalHistory::add(Cell &cell, const Record &access) const {
  auto describe = [](const Record &record) {
    return std::tuple(record.site, record.bytes, record.epoch.cluster,
                      record.epoch.agent, record.epoch.time,
                      record.epoch.release);
  };
  auto same = std::ranges::find(cell, describe(access), describe);
  if (same != cell.end())
    same->epoch.lanes |= access.epoch.lanes;
  else if (!addsNothing(cell, access))
    cell.push_back(access);
}

void GlobalHistory::record(const Thread &thread, GlobalUse use,
                           const MemoryRange &range, std::uint64_t address,
                           std::uint64_t size) {
  Record access{&thread.getSite(), GlobalOrder::now(thread), 0, use};
  for (std::uint64_t end = address + size; address < end;) {
    std::uint64_t number = address / kCellBytes, first = address % kCellBytes;
    std::uint64_t length = std::min(kCellBytes - first, end - address);
    access.bytes = ((1U << length) - 1) << first;

    Shard &shard = shards[number / kPageCells % kShards];
    std::scoped_lock lock(shard.mutex);
    Cell &cell = shard.pages[number / kPageCells][number % kPageCells];
    for (Record &earlier : cell)
      if ((earlier.bytes & access.bytes) &&
          check(earlier, access, thread, range, address - first))
        earlier.bytes &= ~access.bytes;
    std::erase_if(cell, [](const Record &record) { return !record.bytes; });
    add(cell, access);
    address += length;
  }
}

void GlobalHistory::send(const Thread &thread, std::uint64_t address) {
  if (SparseClock released = GlobalOrder::of(thread).getReleased(thread);
      !released.empty())
    carriers[address].join(released);
}

void GlobalHistory::receive(const Thread &thread, std::uint64_t address) const {
  if (auto found = carriers.find(address); found != carriers.end())
    GlobalOrder::of(thread).receive(thread, found->second);
}

} // namespace mlac::sim
