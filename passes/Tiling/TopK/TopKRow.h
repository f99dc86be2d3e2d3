// One row of an `mla.topk`: its window, its scores as keys, and its result.

#ifndef MLAC_PASSES_TILING_TOPK_TOPKROW_H
#define MLAC_PASSES_TILING_TOPK_TOPKROW_H

#include "passes/Tiling/ScoreRanges.h"
#include "passes/Tiling/TopK/Entries.h"

namespace mlac {

inline constexpr int32_t kHiddenKey = kLeastKey, kNaNKey = kHiddenKey + 1;
static_assert(kNaNKey < kLeastOrdinaryKey);

/// In a kernel. Its numbers are i32.
class TopKRow {
public:
  /// `number` counts all the op's rows, and `inChunk` those of `scores`.
  /// `source` is the op that computes them, if there is one.
  TopKRow(Emitter &b, const Scope &scope, mla::TopKOp op, mlir::Value scores,
          mlir::Value number, mlir::Value inChunk, const Scores *source);

  /// Finds where `first` and `last` count from. It must come before any key.
  void findEnds(const Threads &threads);
  /// These three are as `Entries` defines them. A word is the bits of an f32.
  mlir::Value load(mlir::Value position) const;
  mlir::Value getKey(mlir::Value word, mlir::Value position) const;
  mlir::Value reaches(mlir::Value word, mlir::Value position,
                      mlir::Value low) const;
  /// Writes the position of each chosen entry, any tail, and then -1.
  void write(const Threads &threads, const Chosen &chosen,
             llvm::function_ref<mlir::Value(mlir::Value)> getPosition) const;

  mlir::Value k, length;

private:
  mlir::Value getScore(mlir::Value position) const;
  mlir::Value isVisible(mlir::Value score) const;
  /// The hidden positions at the window's start, or else at its end.
  mlir::Value countHidden(const Threads &threads, bool atStart) const;
  mlir::Value isForced(mlir::Value position, mlir::Value score) const;
  /// From a tensor with some leading axes of the rows, and then `rest`.
  mlir::Value loadOwn(mlir::Value tensor, mlir::ValueRange rest = {}) const;
  mlir::Value mapThroughTable(mlir::Value position) const;
  mlir::Value findTail(const Scores &source) const;
  /// What the op gives for a position.
  mlir::Value getIndex(mlir::Value position) const;

  Emitter &b;
  const Scope &scope;
  mutable mla::TopKOp op;
  /// Positions count from column `start`, and the op's from `windowStart`.
  /// Those between are outside the query's range.
  mlir::Value scores, indices, start, windowStart;
  /// In a chain: the row's query, and the key of column 0.
  std::optional<Sequence> query;
  mlir::Value firstKey;
  /// Null unless the op has `tail`. What it gives for that, or -1.
  mlir::Value tail;
  /// Null unless the op has `first`, or `last`.
  mlir::Value firstVisible, visibleEnd;
  llvm::SmallVector<mlir::Value> inScores, inIndices;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_TOPK_TOPKROW_H
