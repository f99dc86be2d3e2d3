// Where the formats that mix their rows keep a scale or a byte in a page: at
// the sum of two terms, one for its row and one for its place in that row.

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

/// In a shuffled segment of `bytes` to a row, a byte's place in its page is the
/// sum of these two.
inline mlir::Value shuffleRow(Emitter &b, mlir::Value row, int64_t bytes) {
  return b.add(
      b.mul(b.div(row, mla::kShuffledRows), mla::kShuffledRows * bytes),
      b.mul(b.rem(row, mla::kShuffledRows), mla::kShuffledRun));
}
inline mlir::Value shuffleByte(Emitter &b, mlir::Value byte) {
  return b.add(b.mul(b.div(byte, mla::kShuffledRun),
                     mla::kShuffledRows * mla::kShuffledRun),
               b.rem(byte, mla::kShuffledRun));
}

} // namespace mlac

#endif // MLAC_PASSES_SUPPORT_INTERLEAVING_H
