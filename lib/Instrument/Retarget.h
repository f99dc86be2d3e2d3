// Turns a GPU target's finished LLVM IR into host code for the simulator.

#ifndef MLAC_LIB_INSTRUMENT_RETARGET_H
#define MLAC_LIB_INSTRUMENT_RETARGET_H

#include "lib/Target/CPU/HostCode.h"

namespace mlac::sim {

/// An attribute of a kernel whose stores to one place are no race.
inline constexpr llvm::StringLiteral kCollidingStores = "mlac-colliding-stores";

/// Rewrites every kernel of `gpuModule`, in place, to call the simulator for
/// its intrinsics, inline assembly and memory accesses. It knows no
/// instruction: the runtime finds each one's model by name.
llvm::Expected<SharedObject> buildForSimulator(llvm::Module &gpuModule);

} // namespace mlac::sim

#endif // MLAC_LIB_INSTRUMENT_RETARGET_H
