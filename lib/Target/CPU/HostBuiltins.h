// The 16-bit float conversions that LLVM's back ends leave to a support
// library, which the machine that loads a bundle need not have.

#ifndef MLAC_LIB_TARGET_CPU_HOSTBUILTINS_H
#define MLAC_LIB_TARGET_CPU_HOSTBUILTINS_H

#include "llvm/IR/Module.h"

#include <memory>

namespace mlac {

/// Returns a module that defines them, with hidden visibility.
std::unique_ptr<llvm::Module> createHostBuiltins(llvm::LLVMContext &context);

} // namespace mlac

#endif // MLAC_LIB_TARGET_CPU_HOSTBUILTINS_H
