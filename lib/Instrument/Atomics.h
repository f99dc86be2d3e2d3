// Shows the simulator LLVM's own fences and atomics. AMD's waves synchronise
// with them in shared memory, and any chip's blocks in global memory.

#ifndef MLAC_LIB_INSTRUMENT_ATOMICS_H
#define MLAC_LIB_INSTRUMENT_ATOMICS_H

#include "lib/Instrument/SiteBuilder.h"

namespace mlac::sim {

/// Puts a fence beside each atomic access that releases or acquires.
void separateFences(llvm::Function &function);

/// If `instruction` is a fence, calls `fence.<ordering>.<scope>`, followed by
/// any address spaces that it is limited to. If it is an atomic access to
/// shared memory, calls `<opcode>.<scope>` with the address and the size.
void announceAtomic(SiteBuilder &builder, llvm::Instruction &instruction);

/// If `instruction` is a fence for the whole device, calls
/// `global.fence.<ordering>`. If it is an atomic access outside shared memory,
/// puts it between `global.<opcode>` and `global.unlock`. Says whether it was
/// either.
bool rewriteGlobalAtomic(SiteBuilder &builder, llvm::Instruction &instruction);

} // namespace mlac::sim

#endif // MLAC_LIB_INSTRUMENT_ATOMICS_H
