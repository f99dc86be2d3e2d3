// Checks accesses to a launch's tensors.

#ifndef MLAC_RUNTIME_SIMULATOR_GLOBALMEMORY_H
#define MLAC_RUNTIME_SIMULATOR_GLOBALMEMORY_H

#include "runtime/simulator/Image.h"
#include "runtime/simulator/Simulator.h"

namespace mlac::sim {

/// Returns the one of `ranges` that allows the access.
const MemoryRange &locateGlobal(std::span<const MemoryRange> ranges,
                                AccessKind kind, std::uint64_t address,
                                std::uint64_t size, std::uint32_t alignment);

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_GLOBALMEMORY_H
