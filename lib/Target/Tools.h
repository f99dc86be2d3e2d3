// Running the assembler and the linker, which work on files.

#ifndef MLAC_LIB_TARGET_TOOLS_H
#define MLAC_LIB_TARGET_TOOLS_H

#include "llvm/Support/Error.h"

namespace mlac {

/// A private temporary folder that goes, with its files, when this does.
class ScratchFolder {
public:
  static llvm::Expected<ScratchFolder> create();
  ScratchFolder(ScratchFolder &&other) noexcept
      : path(std::exchange(other.path, {})) {}
  ~ScratchFolder();

  std::string operator/(llvm::StringRef name) const {
    return path + "/" + name.str();
  }

private:
  explicit ScratchFolder(std::string path) : path(std::move(path)) {}
  std::string path;
};

llvm::Expected<std::string> readFile(llvm::StringRef path);

/// Runs `ld.lld -shared` in this process.
llvm::Error linkSharedObject(std::initializer_list<const char *> operands);

} // namespace mlac

#endif // MLAC_LIB_TARGET_TOOLS_H
