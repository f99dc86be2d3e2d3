// Computes row-wise ops inside a row program. This is all of fusion: a program
// that would read a tensor computes its own row of that tensor instead.

#ifndef MLAC_PASSES_PREPARE_ROWEXPRESSION_H
#define MLAC_PASSES_PREPARE_ROWEXPRESSION_H

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "passes/Prepare/RowWise.h"

namespace mlac {

/// What computing `read` would read from memory. Those tensors' ops are not
/// row-wise, or need a kernel of their own.
llvm::SmallVector<Read> findLeaves(const Read &read, const RowContext &context);

class RowExpression {
public:
  RowExpression(Emitter &b, RowContext context)
      : b(b), context(std::move(context)) {}

  /// Says that the program already has `read`, as `value`.
  void provide(const Read &read, mlir::Value value) {
    known.emplace_back(read, value);
  }
  /// Emits the scalar or the feature vector of `read`.
  mlir::Value get(const Read &read, int depth = 0);

private:
  using ElementFn = llvm::function_ref<mlir::Value(mlir::ValueRange)>;
  /// `element` of `operands`, which are scalars or vectors. The result is a
  /// vector if `width` is not 0.
  mlir::Value apply(int64_t width, mlir::ValueRange operands,
                    ElementFn element);
  mlir::Value emitLoad(const Read &read);
  mlir::Value emitOp(const Read &read, llvm::ArrayRef<Read> reads, int depth);
  mlir::Value emitReduction(mlir::linalg::LinalgOp op,
                            llvm::ArrayRef<Read> reads, int depth);
  mlir::Value emitLoops(mlir::linalg::LinalgOp op, llvm::ArrayRef<Read> reads,
                        mlir::Value running, int depth);
  llvm::SmallVector<mlir::Value>
  getOperands(mlir::Operation *op, llvm::ArrayRef<Read> reads, int depth);

  Emitter &b;
  RowContext context;
  llvm::SmallVector<std::pair<Read, mlir::Value>> known;
  llvm::SmallVector<mlir::Value> counters;
};

/// One row of `op`'s result, from that row's features and its position.
mlir::Value emitRope(Emitter &b, mla::RopeOp op, mlir::Value row,
                     mlir::Value position);

/// Whether an epilogue can compute all of `op`'s results.
bool canQuantizeRows(mla::QuantizeOp op);
/// One row of each of those.
llvm::SmallVector<mlir::Value> emitQuantize(Emitter &b, mla::QuantizeOp op,
                                            mlir::Value row);

} // namespace mlac

#endif // MLAC_PASSES_PREPARE_ROWEXPRESSION_H
