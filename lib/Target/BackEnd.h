// Running one of LLVM's GPU back ends.

#ifndef MLAC_LIB_TARGET_BACKEND_H
#define MLAC_LIB_TARGET_BACKEND_H

#include "llvm/IR/Module.h"
#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

namespace mlac {

struct BackEnd {
  llvm::StringRef triple, processor, features;

  /// Sets the module's target, and cleans up after lowering.
  llvm::Error optimize(llvm::Module &module) const;

  llvm::Expected<std::string> emit(llvm::Module &module,
                                   llvm::CodeGenFileType type) const;
};

} // namespace mlac

#endif // MLAC_LIB_TARGET_BACKEND_H
