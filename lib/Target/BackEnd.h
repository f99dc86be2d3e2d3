// Running one of LLVM's back ends.

#ifndef MLAC_LIB_TARGET_BACKEND_H
#define MLAC_LIB_TARGET_BACKEND_H

#include "llvm/IR/Module.h"
#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

namespace mlac {

class GlobalOption;

struct BackEnd {
  std::string triple, processor, features;
  /// By default only scalar clean-up, since a schedule has fixed the loops and
  /// the order: no unrolling, vectorizing or jump threading.
  std::string pipeline =
      "function(early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
      "gvn,simplifycfg,adce)";
  llvm::CodeGenOptLevel level = llvm::CodeGenOptLevel::Aggressive;
  /// Lets the linker drop the functions that nothing calls.
  bool separatesFunctions = false;
  /// If not null, is on while the back end runs.
  GlobalOption *option = nullptr;

  /// Sets the module's target, and runs `pipeline`.
  llvm::Error optimize(llvm::Module &module) const;

  llvm::Expected<std::string> emit(llvm::Module &module,
                                   llvm::CodeGenFileType type) const;
};

} // namespace mlac

#endif // MLAC_LIB_TARGET_BACKEND_H
