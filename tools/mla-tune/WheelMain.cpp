// The wheel has room for one copy of LLVM, so its mla-compile is also mla-run
// and mla-tune, when started under those names.

#include "tools/mla-run/Command.h"
#include "tools/mla-tune/Command.h"
#include "llvm/Support/Path.h"

// The linker's --wrap=main gives these two their meaning.
int runCompiler(int argc, char **argv) asm("__real_main");
// NOLINTNEXTLINE(misc-use-internal-linkage)
int runNamedTool(int argc, char **argv) asm("__wrap_main");

int runNamedTool(int argc, char **argv) {
  llvm::StringRef name = argc > 0 ? llvm::sys::path::filename(argv[0]) : "";
  if (name == "mla-run")
    return mlac::run::runCommand(argc, argv);
  return name == "mla-tune" ? mlac::tune::runCommand(argc, argv)
                            : runCompiler(argc, argv);
}
