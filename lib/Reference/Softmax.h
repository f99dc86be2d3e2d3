// The weighted sum that attention takes over keys, and combine over parts.

#ifndef MLAC_LIB_REFERENCE_SOFTMAX_H
#define MLAC_LIB_REFERENCE_SOFTMAX_H

#include "lib/Reference/Frame.h"

namespace mlac::reference {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// One head of one query, before the sink and the options of `lse` apply.
struct Softmax {
  /// Weighs the first `width` elements of each of `values`. If it `isLossy`,
  /// each exponential keeps four significant bits.
  Softmax(llvm::ArrayRef<double> scores,
          llvm::ArrayRef<std::vector<double>> values, int64_t width,
          bool isLossy = false);

  std::vector<double> out;
  double lse = -kInfinity;
  double max = -kInfinity;
};

/// The results of an `mla.attention` or `mla.combine`, for some of its rows.
class SoftmaxResults {
public:
  template <typename OpT>
  SoftmaxResults(OpT op, Frame &frame)
      : op(op), frame(frame), sink(frame.findTensor(op.getSink())),
        base2(op.getBase2()), emptyLse(op.getEmptyLseAttr()),
        valueWidth(op.getValueWidth()) {}

  /// Makes room. `shape` is that of `lse`: the rows' axes, then the heads.
  mlir::LogicalResult create(const Shape &shape);
  /// The rows to compute.
  llvm::ArrayRef<int64_t> getRows() const { return rows; }
  /// Sets one head of `getRows()[index]`.
  void store(int64_t index, int64_t head, Softmax softmax);

private:
  mlir::Operation *op;
  Frame &frame;
  std::optional<Tensor> sink;
  bool base2;
  mlir::FloatAttr emptyLse;
  int64_t valueWidth, heads = 0;
  std::vector<int64_t> rows;
  /// `out`, `lse` and, if the op has it, `max_logits`.
  llvm::SmallVector<Tensor, 3> tensors;
};

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_SOFTMAX_H
