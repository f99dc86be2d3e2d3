#include "tools/mla-opt/Names.h"

#include "lib/Compiler/Compiler.h"
#include "lib/Compiler/Plans.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "passes/Prepare/Program.h"
#include "llvm/ADT/StringExtras.h"

#include <atomic>

using namespace mlir;

namespace mlac::opt {

namespace {

/// It is no pass, so that a printed pipeline can be parsed again.
class Namer : public PassInstrumentation {
public:
  explicit Namer(const llvm::MemoryBuffer &source)
      : file(source.getBufferIdentifier()),
        lines(llvm::to_vector(llvm::split(source.getBuffer(), '\n'))) {}

  void runBeforePass(Pass *, Operation *root) override {
    auto module = dyn_cast<ModuleOp>(root);
    if (hasRun.exchange(true) || !module)
      return;
    for (func::FuncOp function : module.getOps<func::FuncOp>())
      if (isWholeProgram(function) || isPlan(function))
        nameOperands(function, [&](BlockArgument argument) {
          return getSpelling(argument);
        });
  }

private:
  /// An argument's location is that of its name, unless the source gives one.
  StringRef getSpelling(BlockArgument argument) const {
    auto loc = dyn_cast<FileLineColLoc>(argument.getLoc());
    if (!loc || loc.getFilename() != file || loc.getLine() - 1 >= lines.size())
      return {};
    StringRef text = lines[loc.getLine() - 1].substr(loc.getColumn() - 1);
    return text.starts_with('%') ? text.substr(0, text.find_first_of(": \t\r/"))
                                 : StringRef();
  }

  StringRef file;
  SmallVector<StringRef> lines;
  std::atomic<bool> hasRun = false;
};

/// Gives the namer something to run before, if no pass was asked for.
struct NoPass : PassWrapper<NoPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NoPass)
  void runOnOperation() override {}
};

} // namespace

void keepNames(const llvm::MemoryBuffer &source, MlirOptMainConfig &config) {
  config.setPassPipelineSetupFn([&source, plain = config](PassManager &passes) {
    LogicalResult result = plain.setupPassPipeline(passes);
    passes.addInstrumentation(std::make_unique<Namer>(source));
    if (passes.empty())
      passes.addPass(std::make_unique<NoPass>());
    return result;
  });
}

} // namespace mlac::opt
