#include "mlac/lib/Compiler/Compiler.h"
#include "llvm/Support/CommandLine.h"

static llvm::cl::opt<std::string> target("target");

int main() {
  const char *arguments[] = {"from_cxx", "--target=gfx942"};
  llvm::cl::ParseCommandLineOptions(2, arguments);

  mlir::DialectRegistry registry;
  mlac::registerDialects(registry);
  mlir::MLIRContext context(registry);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(*llvm::MemoryBuffer::getSTDIN()), {});
  auto program = mlac::parseProgram(sources, context);
  auto bundle = mlac::compileToBundle(*program, {.targets = {target}});

  // mlac's linker must leave this program's options alone, and able to be
  // reset.
  bool wasKept = target == "gfx942";
  llvm::cl::ResetAllOptionOccurrences();
  if (mlir::failed(bundle) || !wasKept || !target.empty())
    return 1;
  llvm::outs() << *bundle;
}
