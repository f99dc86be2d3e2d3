// LLVM removes its half-written files on a signal, and to do so takes over the
// process's handlers. Those belong to whoever loaded this library, so the link
// puts this in place of llvm::sys::RemoveFileOnSignal.

#include "llvm/ADT/StringRef.h"

bool keepSignalHandlers(llvm::StringRef file, std::string *error) asm(
    "__wrap_" MLAC_REMOVE_FILE_ON_SIGNAL);

/// Returns whether it failed.
bool keepSignalHandlers(llvm::StringRef file, std::string *error) {
  return false;
}
