// Arithmetic across the lanes of a warp, which must all take part.

#ifndef MLAC_PASSES_SUPPORT_LANES_H
#define MLAC_PASSES_SUPPORT_LANES_H

#include "lib/Support/Emitter.h"

namespace mlac {

struct Sums {
  /// The exclusive prefix sum, and the sum over all.
  mlir::Value before, total;
};

/// Neighbouring threads: a power of two of them, within one warp.
struct Lanes {
  Sums scan(mlir::Value value) const;
  mlir::Value sum(mlir::Value value) const;
  /// Bit `j` of lane `i` becomes bit `i` of lane `j`, if there are 32.
  mlir::Value transposeBits(mlir::Value word) const;

  Emitter &b;
  int64_t count;
  /// This thread's place among them.
  mlir::Value own;
};

} // namespace mlac

#endif // MLAC_PASSES_SUPPORT_LANES_H
