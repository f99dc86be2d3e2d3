// Softmax weights in f16 or FP8, which have too little range for the keys
// behind an attention sink.

#ifndef MLAC_PASSES_NUMERICS_NARROWWEIGHTS_H
#define MLAC_PASSES_NUMERICS_NARROWWEIGHTS_H

#include "passes/Support/Tiles.h"

namespace mlac {

/// A softmax, and the sum that takes its weights once they are rounded.
struct WeightedSum {
  /// None if `sum` takes other weights.
  static std::optional<WeightedSum> find(mla::AccumulateOp sum);

  /// Keeps each tile's weights high in the range of `type`: the softmax's
  /// maximum follows the tile's largest score downwards too.
  void keepInRange(mlir::FloatType type);
  /// Replaces the sum with one of `values`, whose codes are FP8.
  void useFp8(ScaledTile values);

  mla::OnlineSoftmaxOp softmax;
  tile::MapOp rounding;
  mla::AccumulateOp sum;
};

} // namespace mlac

#endif // MLAC_PASSES_NUMERICS_NARROWWEIGHTS_H
