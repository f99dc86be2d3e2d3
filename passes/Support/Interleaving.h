// Where an interleaved scale is in its page: the sum of these two, for its row
// and for its number in that row. All are i32.

#ifndef MLAC_PASSES_SUPPORT_INTERLEAVING_H
#define MLAC_PASSES_SUPPORT_INTERLEAVING_H

#include "dialect/Tile/Tile.h"

namespace mlac {

inline mlir::Value interleaveRow(Emitter &b, mlir::Value row) {
  constexpr int64_t kQuarter = mla::kInterleavedRows / 4;
  return b.mul(b.add(b.mul(b.rem(row, kQuarter), 4), b.div(row, kQuarter)),
               mla::kInterleavedRun);
}

inline int64_t interleaveScale(int64_t scale) {
  return scale / mla::kInterleavedRun * mla::getInterleavedBytes(1) +
         scale % mla::kInterleavedRun;
}

inline mlir::Value interleaveScale(Emitter &b, mlir::Value scale) {
  Emitter::Operand run = mla::kInterleavedRun;
  return b.add(b.mul(b.div(scale, run), mla::getInterleavedBytes(1)),
               b.rem(scale, run));
}

} // namespace mlac

#endif // MLAC_PASSES_SUPPORT_INTERLEAVING_H
