// Arithmetic on whole tensors, as front ends write it: which ops there are, and
// which elements of its operands each reads.

#ifndef MLAC_PASSES_PREPARE_ROWWISE_H
#define MLAC_PASSES_PREPARE_ROWWISE_H

#include "dialect/MLA/MLA.h"
#include "lib/Support/Emitter.h"

namespace mlac {

/// Whether `op`, which may be null, is such an op in a function's body.
bool isRowWise(mlir::Operation *op);

/// Reports a row-wise op that cannot be compiled.
mlir::LogicalResult verifyRowWise(mlir::Operation *op);

/// The size of a tensor's axis, from whichever tensor or size determines it.
mlir::Value emitSize(Emitter &b, mlir::Value tensor, int64_t axis);

/// How a row program indexes one axis of a tensor.
struct Subscript {
  enum Kind {
    /// By axis `number` of the rows.
    Row,
    /// It takes all of it, as a feature vector.
    Feature,
    /// By the constant `number`.
    Constant,
    /// By the counter of loop `number`, among those around the read.
    Loop
  };
  bool operator==(const Subscript &) const = default;

  Kind kind;
  int64_t number = 0;
};

/// What one row reads of a tensor: a feature vector, or else a scalar.
///
/// With rows of `[tokens, heads]`, a gate of `[tokens, 1, width]` is read as
/// `{Row 0, Constant 0, Feature}`.
struct Read {
  /// All of one row, from a tensor whose first `rowRank` axes are the rows'.
  static Read ofRows(mlir::Value tensor, int64_t rowRank);
  bool hasFeatures() const;
  bool operator==(const Read &) const = default;

  mlir::Value tensor;
  llvm::SmallVector<Subscript> subscripts;
};

/// What the row program that would compute an op can do.
struct RowContext {
  /// The rows' axes that may be longer than 1.
  llvm::SmallVector<int64_t> longAxes;
  /// Whether a feature may depend only on its own granule's.
  bool isColumnLocal = false;
  bool allowsLoops = false;
  /// The loops around the read.
  int64_t loops = 0;
};

/// What computing `read` takes of each operand of its tensor's op; no tensor
/// for an operand that is a scalar or is not read. None if the op is not
/// row-wise, or `context` cannot compute it without repeating a reduction.
std::optional<llvm::SmallVector<Read>>
findOperandReads(const Read &read, const RowContext &context);

/// Whether rows of this width make a feature vector.
bool isFeatureWidth(int64_t width);

} // namespace mlac

#endif // MLAC_PASSES_PREPARE_ROWWISE_H
