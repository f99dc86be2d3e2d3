// From LLVM IR to a shared object for this machine, without leaving the
// process.

#ifndef MLAC_LIB_TARGET_CPU_HOSTCODE_H
#define MLAC_LIB_TARGET_CPU_HOSTCODE_H

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace mlac {

struct SharedObject {
  std::string bytes;
  /// The processor extensions that the code needs, by LLVM's names.
  std::vector<std::string> features;
};

/// Retargets `module` to the host, optimises it at `optLevel` (0 to 3) and
/// links it. The object imports from libm and libc only. Equal modules give
/// equal bytes, and threads may call this at once on separate contexts.
llvm::Expected<SharedObject> emitSharedObject(llvm::Module &module,
                                              unsigned optLevel);

} // namespace mlac

#endif // MLAC_LIB_TARGET_CPU_HOSTCODE_H
