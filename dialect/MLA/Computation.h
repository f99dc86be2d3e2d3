#ifndef MLAC_DIALECT_MLA_COMPUTATION_H
#define MLAC_DIALECT_MLA_COMPUTATION_H

#include "mlir/IR/Attributes.h"

#include "dialect/MLA/Enums.h.inc"

namespace mlac::mla {

/// What an op that reads a view computes, as far as a schedule depends on it.
/// It is the same before and after the op is decomposed.
struct Computation {
  /// The op reduces over keys, or else scores them: summed over heads, or for
  /// each head.
  enum class Kind : uint8_t { Reduction, HeadSums, ScoresByHead };

  Kind kind = Kind::Reduction;
  /// The width of the weighted sum of values; 0 if there is none.
  int64_t valueWidth = 0;
  /// Whether its only work on a running state is one `mla.online_softmax`, and
  /// the `mla.accumulate` of its weights.
  bool isPlainSoftmax = false;
  bool isBatchInvariant = false;
  std::optional<Lossy> lossy;
  /// Whether the view's `tensor_scale` is applied to its rows, and not later.
  bool scalesRows = false;
  /// For scores, the formats that the product may take as they are stored, less
  /// any scale that is applied later. Either may be null.
  mlir::Attribute queryFormat, keyFormat;
};

} // namespace mlac::mla

#endif // MLAC_DIALECT_MLA_COMPUTATION_H
