// From a finished softmax to a program's results, or to partial ones.

#ifndef MLAC_PASSES_TILING_RESULTS_H
#define MLAC_PASSES_TILING_RESULTS_H

#include "passes/Tiling/Plan.h"
#include "passes/Tiling/Tiles.h"

namespace mlac {

/// What `mla.attention` and `mla.combine` both end with. A softmax is each
/// row's `max`, in base 2, and the `sum` of its weights.
struct Results {
  template <typename OpT>
  explicit Results(OpT op)
      : out(op.getOut()), lse(op.getLse()), maxLogits(op.getMaxLogits()),
        sink(op.getSink()), base2(op.getBase2()),
        emptyLse(op.getEmptyLseAttr()) {}
  /// The op's own or, if it attends in parts, those of its `mla.combine`.
  static Results of(mla::AttentionOp op);

  /// Whether the largest score is returned.
  bool hasPeak() const { return maxLogits && !maxLogits.use_empty(); }

  /// The vector of `count` rows' sinks. `getHead` maps a row to its head.
  mlir::Value
  loadSinks(Emitter &b, const Scope &scope, int64_t count,
            llvm::function_ref<mlir::Value(mlir::Value)> getHead) const;
  /// What turns one row's weighted sum of values into its output.
  mlir::Value getFactor(Emitter &b, mlir::Value max, mlir::Value sum,
                        mlir::Value rowSink) const;

  /// Each scatter has rows of its own, since it has a layout of its own.
  using RowsFn = llvm::function_ref<Rows()>;
  /// Writes the f32 tile `values` from `column` on.
  void writeOut(Emitter &b, const Scope &scope, mlir::Value values,
                RowsFn getRows, mlir::Value column) const;
  void writeLse(Emitter &b, const Scope &scope, mlir::Value max,
                mlir::Value sum, RowsFn getRows) const;
  /// `peak` has passed over any NaN, which `sum` has kept.
  void writeMaxLogits(Emitter &b, const Scope &scope, mlir::Value peak,
                      mlir::Value sum, RowsFn getRows) const;

  /// Model-level values; `maxLogits` and `sink` may be null.
  mlir::Value out, lse, maxLogits, sink;
  bool base2;
  mlir::FloatAttr emptyLse;
};

/// The workspace of split rows.
struct Partials {
  /// Weighted sums that are not yet normalised: `[rows, d_v]`. In each of two
  /// slots, each team has a unit's rows.
  mlir::Value sums;
  /// Null but for f16, whose range is small: `[rows, d_v / kWidthGranule]`.
  mlir::Value scales;
  /// Their softmaxes: `[rows, Field]`.
  mlir::Value softmaxes;
  /// `Peak` is the largest score, which `Max` may lag behind.
  enum Field { Max, Sum, Peak, kFields };
  /// Which units are split: `[teams, SplitField]`.
  mlir::Value splits;

  Partials passTo(Kernel &kernel) const {
    return {kernel.receive(sums), scales ? kernel.receive(scales) : nullptr,
            kernel.receive(softmaxes), kernel.receive(splits)};
  }
};

/// Rounds the f32 tile `values` to the element type of `tensor`.
mlir::Value roundFor(Emitter &b, mlir::Value values, mlir::Value tensor);

} // namespace mlac

#endif // MLAC_PASSES_TILING_RESULTS_H
