// Shows the simulator LLVM's own fences and atomics, which AMD code
// synchronises with.

#ifndef MLAC_LIB_SIMULATOR_ATOMICS_H
#define MLAC_LIB_SIMULATOR_ATOMICS_H

#include "lib/Simulator/SiteBuilder.h"

namespace mlac::sim {

/// Puts a fence beside each atomic access to shared memory that releases or
/// acquires.
void separateFences(llvm::Function &function);

/// If `instruction` is a fence, calls `fence.<ordering>.<scope>`, followed by
/// any address spaces that it is limited to. If it is an atomic access to
/// shared memory, calls `<opcode>.<scope>` with the address and the size.
void announceAtomic(SiteBuilder &builder, llvm::Instruction &instruction);

} // namespace mlac::sim

#endif // MLAC_LIB_SIMULATOR_ATOMICS_H
