// A float64 interpreter of Model-level functions. It is what compiled code is
// checked against, so it follows the ops' descriptions literally and shares no
// code with the passes or the targets.

#ifndef MLAC_LIB_REFERENCE_INTERPRETER_H
#define MLAC_LIB_REFERENCE_INTERPRETER_H

#include "lib/Reference/Tensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <limits>

namespace mlac::reference {

using Argument = std::variant<Scalar, Tensor>;

/// Stands for an element that may hold anything. No result can come near it.
inline constexpr double kUnwritten = std::numeric_limits<double>::lowest();

/// Some or all rows of a result. A row is everything that belongs to one query.
struct Result {
  /// Of the whole result.
  Shape shape;
  /// The rows that were computed, ascending, counted across requests.
  std::vector<int64_t> rows;
  /// Those rows, end to end: in f64, or in the result's type if `isExact`. An
  /// index score that is not written is `kUnwritten`.
  Tensor values;
  /// Whether compiled code must give the very same bits.
  bool isExact = false;
  /// Whether it has the roundings that `lossy` permits.
  bool isLossy = false;

  static Result getExact(const Tensor &values);
};

struct Evaluation {
  std::vector<Result> results;
  /// The same with all that `lossy` permits rounded, if any op has that.
  std::vector<Result> lossyResults;
  /// What each memref argument holds afterwards, in order.
  std::vector<Result> written;
  /// The multiplications and additions in the contractions of all rows,
  /// computed or not, over valid and visible keys.
  double flops = 0;
};

/// How far computed index scores may be off, relative to a row's typical one.
inline constexpr double kScoreError = 1e-3;

inline constexpr int64_t kAllRows = std::numeric_limits<int64_t>::max();

/// Runs `function`. Where rows depend only on their own query, it computes at
/// most `maxRows` of them: the first, the last, and a fixed scatter of the
/// others. A memref argument is given as a tensor, which is left as it is.
/// Errors are MLIR diagnostics.
///
/// `proposals` may be the results of compiled code. Among computed scores that
/// are within their error of each other, top-k then chooses as that did.
mlir::FailureOr<Evaluation> interpret(mlir::func::FuncOp function,
                                      llvm::ArrayRef<Argument> arguments,
                                      int64_t maxRows = kAllRows,
                                      llvm::ArrayRef<Tensor> proposals = {});

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_INTERPRETER_H
