// The wheel has room for one copy of LLVM, so its mla-compile is also mla-tune
// when started under that name.

#include "tools/mla-tune/Command.h"
#include "llvm/Support/Path.h"

// The linker's --wrap=main gives these two their meaning.
int runCompiler(int argc, char **argv) asm("__real_main");
// NOLINTNEXTLINE(misc-use-internal-linkage)
int runEither(int argc, char **argv) asm("__wrap_main");

int runEither(int argc, char **argv) {
  return argc > 0 && llvm::sys::path::filename(argv[0]) == "mla-tune"
             ? mlac::tune::runCommand(argc, argv)
             : runCompiler(argc, argv);
}
