// Addresses in the shared memory of a cluster's other blocks.

#ifndef MLAC_RUNTIME_SIMULATOR_NVIDIA_REMOTEMEMORY_H
#define MLAC_RUNTIME_SIMULATOR_NVIDIA_REMOTEMEMORY_H

#include "runtime/Simulator/Block.h"

namespace mlac::sim::nvidia {

struct ClusterAddress {
  Block &block;
  /// As that block itself would write it.
  std::uint32_t address;
};

/// Takes a result of mapa, or an address in the thread's own block. The block
/// must still be running.
ClusterAddress resolve(const Thread &thread, std::uint32_t address);

/// The block of that rank in the thread's cluster.
Block &getPeer(const Thread &thread, std::uint32_t rank);

} // namespace mlac::sim::nvidia

#endif // MLAC_RUNTIME_SIMULATOR_NVIDIA_REMOTEMEMORY_H
