// Finding and running NVIDIA's assembler.

#ifndef MLAC_LIB_TARGET_NVIDIA_PTXAS_H
#define MLAC_LIB_TARGET_NVIDIA_PTXAS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/VersionTuple.h"

namespace mlac::nvidia {

/// Returns what it printed.
llvm::Expected<std::string> runPtxas(llvm::ArrayRef<llvm::StringRef> options);

/// The version of CUDA that it is from.
llvm::Expected<llvm::VersionTuple> getPtxasVersion();

} // namespace mlac::nvidia

#endif // MLAC_LIB_TARGET_NVIDIA_PTXAS_H
