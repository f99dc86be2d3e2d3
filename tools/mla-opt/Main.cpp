// Runs passes on `.mlir` files.

#include "lib/Calls/Calls.h"
#include "lib/Compiler/Compiler.h"
#include "lib/Support/Source.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "passes/Passes.h"
#include "tools/mla-opt/Files.h"
#include "tools/mla-opt/Names.h"
#include "llvm/Support/Debug.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

// A release build of LLVM has no --debug-only.
static llvm::cl::opt<std::string>
    logged("log", llvm::cl::value_desc("pass"),
           llvm::cl::desc("Say what this pass decides, such as mla-fuse"),
           llvm::cl::callback([](const std::string &pass) {
             using namespace llvm;
             DebugFlag = true;
             setCurrentDebugType(pass.c_str());
           }));

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  mlir::DialectRegistry registry;
  mlac::registerDialects(registry);
  mlac::registerCalls(registry);
  mlac::registerPasses();
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  auto [inputPath, outputPath] = mlir::registerAndParseCLIOptions(
      argc, argv, "Runs mlac's passes on an .mlir file\n", registry);

  llvm::ExitOnError check("mla-opt: error: ");
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return mlir::asMainReturnCode(
        mlir::MlirOptMain(argc, argv, inputPath, outputPath, registry));

  check(mlac::opt::protectInputs(inputPath, outputPath, config));
  auto source = check(mlac::readSource(inputPath));
  mlac::opt::keepNames(*source, config);
  // The output is replaced only by a whole result.
  std::string result;
  llvm::raw_string_ostream stream(result);
  bool succeeded = mlir::succeeded(mlir::MlirOptMain(
      stream, llvm::MemoryBuffer::getMemBuffer(*source), registry, config));
  if (succeeded || outputPath == "-")
    check(mlac::writeOutput(outputPath, result));
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
