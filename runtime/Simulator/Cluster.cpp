#include "runtime/Simulator/Cluster.h"

namespace mlac::sim {

/// About one turn in this many, two warps trade priorities.
constexpr std::size_t kTurnsPerSwap = 256;

static Block &getBlock(const Warp &warp) {
  return warp.lanes.front().getBlock();
}

Cluster::Cluster(const Grid &grid, std::int64_t index, const Stacks &stacks,
                 std::span<SharedMemory> shared) {
  std::int64_t next = index * grid.image.clusterSize;
  for (SharedMemory &memory : shared)
    blocks.emplace_back(grid, next++, blocks, stacks, memory);
  for (Block &block : blocks)
    for (Warp &warp : block.getWarps()) {
      priority.push_back(&warp);
      std::swap(priority.back(), priority[choose(priority.size())]);
    }
}

Warp *Cluster::pickWarp() {
  if (choose(kTurnsPerSwap) == 0)
    std::swap(priority.front(), priority[choose(priority.size())]);
  // A block's asynchronous work has the priority of its first warp.
  do {
    for (Warp *warp : priority)
      if (warp->runnable)
        return warp;
  } while (std::ranges::any_of(priority, [](const Warp *warp) {
    return warp->index == 0 && getBlock(*warp).makeProgress();
  }));
  return nullptr;
}

void Cluster::run() {
  while (Warp *warp = pickWarp())
    getBlock(*warp).runTurn(*warp);

  std::string report;
  for (const Block &block : blocks)
    if (!block.hasExited())
      report += (report.empty() ? "" : "\n") + block.describeDeadlock();
  if (!report.empty())
    throw Fault(report);
}

} // namespace mlac::sim
