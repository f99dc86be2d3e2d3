// Holds all that a call wrote against the interpreter.

#ifndef MLAC_LIB_HARNESS_CHECK_H
#define MLAC_LIB_HARNESS_CHECK_H

#include "lib/Harness/Comparison.h"

namespace mlac::run {

// In both, `outputs` are what `Call::run` gives.

/// Computes `rows` of the results. Top-k and quantising break near ties as
/// `outputs` did.
Expected<reference::Evaluation> interpret(mlir::func::FuncOp function,
                                          llvm::ArrayRef<NamedTensor> arguments,
                                          int64_t rows,
                                          llvm::ArrayRef<NamedTensor> outputs);

struct Judgement {
  llvm::StringRef name;
  /// How many were compared.
  size_t rows;
  Verdict verdict;
};

/// One for each output.
std::vector<Judgement> judge(mlir::func::FuncOp function,
                             llvm::ArrayRef<NamedTensor> outputs,
                             const reference::Evaluation &expected);

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_CHECK_H
