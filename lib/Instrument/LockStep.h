// Prepares code whose lanes run in step, as those of an AMD wave do.

#ifndef MLAC_LIB_INSTRUMENT_LOCKSTEP_H
#define MLAC_LIB_INSTRUMENT_LOCKSTEP_H

#include "llvm/IR/Function.h"

namespace mlac::sim {

/// Lays out the blocks so that every branch leads forward, except one at the
/// end of each loop, and returns those. Lanes that have diverged then meet
/// again if the earliest always go first, and all stop at the returned
/// branches.
llvm::SmallVector<llvm::Instruction *> orderBlocks(llvm::Function &function);

} // namespace mlac::sim

#endif // MLAC_LIB_INSTRUMENT_LOCKSTEP_H
