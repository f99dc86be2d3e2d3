// Sends a kernel's loads and stores through the simulator.

#ifndef MLAC_LIB_INSTRUMENT_MEMORYCHECKS_H
#define MLAC_LIB_INSTRUMENT_MEMORYCHECKS_H

#include "lib/Instrument/SiteBuilder.h"

namespace mlac::sim {

/// Whether `value` is a pointer to shared memory.
bool isShared(const llvm::Value *value);

/// Whether it points to a thread's own variable or to a constant of the module,
/// which are host objects.
bool isPrivate(const llvm::Value *pointer);

/// Replaces dynamic shared memory by its address. A pointer to shared memory
/// then holds what it does on the chip, and is never followed as it is.
llvm::Error placeSharedMemory(llvm::Module &module);

/// Rewrites `instruction` if it accesses memory or converts a pointer to shared
/// memory, and says whether it was one of those. `builder` stands before it.
bool rewriteMemoryUse(SiteBuilder &builder, llvm::Instruction &instruction);

} // namespace mlac::sim

#endif // MLAC_LIB_INSTRUMENT_MEMORYCHECKS_H
