#include "runtime/Simulator/GlobalOrder.h"

#include "runtime/Simulator/amd/Wave.h"

#include <ranges>
#include <utility>

namespace mlac::sim {

static std::int32_t getCluster(const Thread &thread) {
  const Block &block = thread.getBlock();
  return static_cast<std::int32_t>(block.getIndex() /
                                   block.getImage().clusterSize);
}

/// The last time of `agent` whose accesses, by all its lanes, are ordered
/// before `thread`.
static Time getOrderedTime(const Thread &thread, unsigned agent) {
  const Warp &warp = thread.getWarp();
  if (thread.getBlock().getImage().warpSize == amd::kWaveSize)
    return warp.clock.global[agent];
  return agent == warp.agent ? warp.now() - 1 : warp.clock.ordered[agent];
}

Epoch GlobalOrder::now(const Thread &thread) {
  const Warp &warp = thread.getWarp();
  return {thread.getLaneBit(), getCluster(thread), warp.now(),
          thread.nextRelease, static_cast<std::uint8_t>(warp.agent)};
}

LaneMask GlobalOrder::findUnorderedInCluster(const Epoch &earlier,
                                             const Thread &thread) {
  if (earlier.cluster != getCluster(thread))
    return earlier.lanes;
  if (earlier.time <= getOrderedTime(thread, earlier.agent))
    return 0;
  return earlier.agent == thread.getWarp().agent
             ? earlier.lanes & ~thread.getLaneBit()
             : earlier.lanes;
}

const SparseClock *GlobalOrder::findAcquired(const PerThread &other,
                                             const Thread &thread) {
  for (const Acquired &acquired : std::views::reverse(other.acquired))
    if (!findUnorderedInCluster(acquired.epoch, thread))
      return &acquired.clock;
  return nullptr;
}

LaneMask GlobalOrder::findUnordered(const Epoch &earlier,
                                    const Thread &thread) const {
  LaneMask lanes = findUnorderedInCluster(earlier, thread);
  for (auto other = threads.begin(); lanes && other != threads.end(); ++other) {
    const SparseClock *known = findAcquired(other->second, thread);
    if (!known)
      continue;
    if (earlier.time <=
        (*known)[SparseClock::ofWarp(earlier.cluster, earlier.agent)])
      return 0;
    for (LaneMask rest = lanes; rest; rest &= rest - 1)
      if (unsigned lane = std::countr_zero(rest);
          earlier.release <=
          (*known)[SparseClock::ofThread(earlier.cluster, earlier.agent, lane)])
        lanes &= ~(LaneMask{1} << lane);
  }
  return lanes;
}

void GlobalOrder::release(Thread &thread) {
  std::int32_t cluster = getCluster(thread);
  SparseClock::Entries own{
      {SparseClock::ofThread(cluster, thread.getWarp().agent, thread.getLane()),
       thread.nextRelease++}};
  for (Block &block : thread.getBlock().getCluster())
    for (const Warp &warp : block.getWarps())
      if (Time time = getOrderedTime(thread, warp.agent))
        own.emplace_back(SparseClock::ofWarp(cluster, warp.agent), time);

  SparseClock all(std::move(own)), previous;
  for (const auto &[owner, other] : threads)
    if (const SparseClock *known = findAcquired(other, thread);
        known && !known->isCopyOf(previous))
      all.join(previous = *known);
  threads[&thread].released = all;
}

void GlobalOrder::acquire(const Thread &thread) {
  auto found = threads.find(&thread);
  if (found == threads.end() || found->second.received.empty())
    return;
  PerThread &own = found->second;
  SparseClock all = std::exchange(own.received, {});
  if (!own.acquired.empty()) {
    // A thread that polls reads the same again and again.
    if (all.isCopyOf(own.acquired.back().clock))
      return;
    all.join(own.acquired.back().clock);
  }
  own.acquired.push_back({now(thread), all});
}

SparseClock GlobalOrder::getReleased(const Thread &thread) const {
  auto found = threads.find(&thread);
  return found == threads.end() ? SparseClock() : found->second.released;
}

void GlobalOrder::receive(const Thread &thread, const SparseClock &carrier) {
  threads[&thread].received.join(carrier);
}

} // namespace mlac::sim
