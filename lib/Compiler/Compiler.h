// From a module, at any level, to a bundle. Errors are MLIR diagnostics.

#ifndef MLAC_LIB_COMPILER_COMPILER_H
#define MLAC_LIB_COMPILER_COMPILER_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/SourceMgr.h"

namespace mlac {

void registerDialects(mlir::DialectRegistry &registry);

/// Gives `function`'s arguments and results an `mla.name`, if they have none.
/// `getSpelling` gives an argument as its source has it, such as `%q`, or else
/// nothing.
void nameOperands(
    mlir::func::FuncOp function,
    llvm::function_ref<llvm::StringRef(mlir::BlockArgument)> getSpelling);

/// Parses the main file of `sources`, and gives each function's arguments and
/// results their `mla.name`.
mlir::OwningOpRef<mlir::ModuleOp> parseProgram(llvm::SourceMgr &sources,
                                               mlir::MLIRContext &context);

struct CompileOptions {
  /// May be empty for a module that is already lowered for one.
  std::vector<std::string> targets;
  /// The preset for ops that name no schedule.
  std::string schedule;
  std::vector<std::string> presetFiles;
  /// Builds GPU targets' code for the simulator.
  bool simulate = false;
  /// Leaves NVIDIA targets' code as PTX, which later GPUs can run too.
  bool keepPtx = false;
  /// If set, receives a table of what each kernel needs.
  llvm::raw_ostream *report = nullptr;
  /// Makes every attention op batch-invariant.
  bool batchInvariant = false;
  /// Gives each instruction its line in the source, for profilers.
  bool lineInfo = false;
  /// If set, the only function gets a trace as its last result, and this
  /// receives the names in it.
  std::vector<std::string> *traceNames = nullptr;
  /// If set, is called after each step of the work, from one thread at a time.
  std::function<void(size_t done, size_t total)> progress;
};

/// Returns the bytes of a bundle with each function for each target. `program`
/// is left as it was.
mlir::FailureOr<std::string> compileToBundle(mlir::ModuleOp program,
                                             const CompileOptions &options);

/// Returns each function's code as text. `form` is "llvm", or the targets' own
/// assembly language.
mlir::FailureOr<std::string> compileToText(mlir::ModuleOp program,
                                           const CompileOptions &options,
                                           llvm::StringRef form);

} // namespace mlac

#endif // MLAC_LIB_COMPILER_COMPILER_H
