// A float64 interpreter of Model-level functions. It is what compiled code is
// checked against, so it follows the ops' descriptions literally and shares no
// code with the passes or the targets.

#ifndef MLAC_LIB_REFERENCE_INTERPRETER_H
#define MLAC_LIB_REFERENCE_INTERPRETER_H

#include "lib/Reference/Accuracy.h"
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
  /// Those rows, end to end. Attention's results, scores and loaded rows are in
  /// f64, and all else has the result's type. An index score that is not
  /// written is `kUnwritten`.
  Tensor values;
  /// Whether compiled code must give the very same bits.
  bool isExact = false;
  Accuracy accuracy;

  static Result getExact(const Tensor &values);

  /// The place in `rows` of one of them.
  int64_t findRow(int64_t row) const {
    return llvm::lower_bound(rows, row) - rows.begin();
  }
  /// The elements of one row.
  int64_t getRowSize() const {
    return values.getSize() / std::max<int64_t>(std::ssize(rows), 1);
  }
};

struct Evaluation {
  std::vector<Result> results;
  /// What each memref argument holds afterwards, in order.
  std::vector<Result> written;
  /// `written`, then `results`, with all that `lossy` permits rounded, if any
  /// op has that.
  std::vector<Result> lossyOutputs;
  /// The multiplications and additions in the contractions of all rows,
  /// computed or not, over valid and visible keys.
  double flops = 0;
};

inline constexpr int64_t kAllRows = std::numeric_limits<int64_t>::max();

/// The memrefs that `function` takes, then the values that it returns.
llvm::SmallVector<mlir::Value> getOutputs(mlir::func::FuncOp function);

/// Runs `function`. Where rows depend only on their own query, it computes at
/// most `maxRows` of them: the first, the last, and a fixed scatter of the
/// others. A memref argument is given as a tensor, which is left as it is.
/// Errors are MLIR diagnostics.
///
/// `proposals` may be what compiled code wrote to each of `getOutputs`.
/// Among computed scores that are within their error of each other, top-k then
/// chooses as that did, and so does the rounding of an inexact value to a
/// cache's format or to FP8.
mlir::FailureOr<Evaluation> interpret(mlir::func::FuncOp function,
                                      llvm::ArrayRef<Argument> arguments,
                                      int64_t maxRows = kAllRows,
                                      llvm::ArrayRef<Tensor> proposals = {});

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_INTERPRETER_H
