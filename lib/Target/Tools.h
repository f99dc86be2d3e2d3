// Running LLVM's back ends, the assembler and the linker inside a process that
// must not be printed on or ended.

#ifndef MLAC_LIB_TARGET_TOOLS_H
#define MLAC_LIB_TARGET_TOOLS_H

#include "llvm/IR/LLVMContext.h"
#include "llvm/Support/Error.h"

namespace mlac {

/// Registers every back end, once. LLVM's registry has no lock, so none may be
/// added, as a link would do, while another thread compiles.
void initializeBackEnds();

/// Returns the errors that `work` reports to `context`, which would otherwise
/// print them and exit.
llvm::Error catchErrors(llvm::LLVMContext &context,
                        llvm::function_ref<void()> work);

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
llvm::Error writeFile(llvm::StringRef path, llvm::StringRef contents);

/// Runs `ld.lld -shared` in this process.
llvm::Error linkSharedObject(std::initializer_list<const char *> operands);

} // namespace mlac

#endif // MLAC_LIB_TARGET_TOOLS_H
