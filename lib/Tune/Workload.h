// A function, the arguments that it is tuned on, and its right results.

#ifndef MLAC_LIB_TUNE_WORKLOAD_H
#define MLAC_LIB_TUNE_WORKLOAD_H

#include "dialect/MLA/MLA.h"
#include "lib/Harness/Call.h"
#include "lib/Harness/Inputs.h"
#include "lib/Harness/Loader.h"

namespace mlac::tune {

using llvm::Error;
using llvm::Expected;
using run::makeError;

class Workload {
public:
  /// `program` has one function.
  Workload(mlir::OwningOpRef<mlir::ModuleOp> program, int64_t checkedRows)
      : program(std::move(program)), checkedRows(checkedRows) {}

  Error makeArguments(const run::InputOptions &options);

  mlir::ModuleOp getProgram() const { return *program; }
  mlir::func::FuncOp getFunction() const {
    return *getProgram().getOps<mlir::func::FuncOp>().begin();
  }
  /// The function's name and its tensors' shapes, in one line.
  std::string describe() const;
  /// What `axis` counts, for these arguments.
  int64_t count(const mla::Axis &axis) const;

  Expected<run::Call> createCall(const run::Loaded &loaded) const;
  /// Runs `call`, and says what went wrong, if anything. An error is the
  /// interpreter's.
  Expected<std::string> findFault(run::Call &call);

private:
  mlir::OwningOpRef<mlir::ModuleOp> program;
  int64_t checkedRows;
  std::vector<run::NamedTensor> arguments;
  std::optional<reference::Evaluation> expected;
};

} // namespace mlac::tune

#endif // MLAC_LIB_TUNE_WORKLOAD_H
