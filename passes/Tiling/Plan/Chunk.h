#ifndef MLAC_PASSES_TILING_PLAN_CHUNK_H
#define MLAC_PASSES_TILING_PLAN_CHUNK_H

#include "passes/Tiling/Plan/Plan.h"

namespace mlac {

/// The queries whose scores are in memory at one time, counted across requests.
/// Its numbers are i32.
struct Chunk {
  /// Emits the number of its first query.
  mlir::Value getFirst(Emitter &b) const {
    return number ? b.mul(b.toI32(number), size) : b.i32(0);
  }

  Chunk passTo(Kernel &kernel) const {
    return {kernel.receive(scores), kernel.receive(size),
            kernel.receive(number)};
  }

  /// `[size, groups, columns]`; or all the scores, in their own shape, and
  /// null if nothing reads them.
  mlir::Value scores;
  /// The last chunk may have fewer.
  mlir::Value size;
  /// An index; null if there is just one.
  mlir::Value number;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_PLAN_CHUNK_H
