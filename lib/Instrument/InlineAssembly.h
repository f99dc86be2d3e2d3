// Turns inline PTX into one call to the simulator for each instruction.

#ifndef MLAC_LIB_INSTRUMENT_INLINEASSEMBLY_H
#define MLAC_LIB_INSTRUMENT_INLINEASSEMBLY_H

#include "lib/Instrument/SiteBuilder.h"

namespace mlac::sim {

/// Returns the outputs of `call`, or nothing for text that it cannot follow.
std::optional<llvm::SmallVector<llvm::Value *>>
emitInlineAssembly(SiteBuilder &builder, llvm::CallInst &call);

} // namespace mlac::sim

#endif // MLAC_LIB_INSTRUMENT_INLINEASSEMBLY_H
