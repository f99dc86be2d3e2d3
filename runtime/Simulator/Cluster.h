// Runs the blocks of a cluster together, on one host thread. In a kernel
// without clusters, each block is one.

#ifndef MLAC_RUNTIME_SIMULATOR_CLUSTER_H
#define MLAC_RUNTIME_SIMULATOR_CLUSTER_H

#include "runtime/Simulator/Block.h"

namespace mlac::sim {

class Cluster {
public:
  /// `shared` has a memory for each block.
  Cluster(const Grid &grid, std::int64_t index, const Stacks &stacks,
          std::span<SharedMemory> shared);
  Cluster(const Cluster &) = delete;
  Cluster &operator=(const Cluster &) = delete;

  /// Runs every thread to its end, or throws a Fault.
  void run();

private:
  std::size_t choose(std::size_t bound) { return blocks.front().choose(bound); }
  Warp *pickWarp();

  std::deque<Block> blocks;
  /// The first of these that can run does, so it gets far ahead of the last.
  std::vector<Warp *> priority;
};

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_CLUSTER_H
