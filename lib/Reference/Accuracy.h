// How far compiled code may be from the interpreter, by what a value is
// computed from.

#ifndef MLAC_LIB_REFERENCE_ACCURACY_H
#define MLAC_LIB_REFERENCE_ACCURACY_H

#include "mlir/IR/Value.h"

namespace mlac::reference {

/// Bounds on the relative L2 error of a row.
inline constexpr double kArithmeticError = 1e-4, kScoreError = 1e-3,
                        kOutputError = 5e-3, kLossyError = 2e-2;

/// Ordered from the least to the largest.
enum class ErrorSource : uint8_t {
  /// The value is defined to the bit.
  None,
  /// Arithmetic in f32.
  Arithmetic,
  /// Products of queries and keys, which a chip may sum in fewer bits.
  Scores,
  /// A rounding to 16 bits, which any error in its input can tip the other way.
  Rounding,
  /// A weighted sum of values, whose weights have 16 bits.
  Output,
};

struct Accuracy {
  /// The largest source of error in the value and all that it is computed from.
  ErrorSource source = ErrorSource::None;
  /// Whether it has the roundings that `lossy` permits.
  bool isLossy = false;

  bool isExact() const { return source == ErrorSource::None; }
  /// Of a row's relative L2 error.
  double getRowLimit() const;
  /// Of one element's relative error, for the larger elements of a row.
  double getElementLimit() const { return 4 * getRowLimit(); }

  /// The worse of the two.
  Accuracy operator|(Accuracy other) const {
    return {std::max(source, other.source), isLossy || other.isLossy};
  }
};

/// The worst of all that `op` reads. What `known` lacks is exact.
Accuracy traceOperands(mlir::Operation *op,
                       const llvm::DenseMap<mlir::Value, Accuracy> &known);

/// That, and what the op itself adds to `result`.
Accuracy traceResult(mlir::OpResult result,
                     const llvm::DenseMap<mlir::Value, Accuracy> &known);

/// Whether `value` is a log-sum or a maximum of attention's scores.
bool holdsLogits(mlir::Value value);

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_ACCURACY_H
