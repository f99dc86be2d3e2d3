// The scores that an op writes, one for each key or block of keys.

#ifndef MLAC_DIALECT_MLA_SCORES_H
#define MLAC_DIALECT_MLA_SCORES_H

#include "dialect/MLA/MLA.h"

namespace mlac::mla {

/// The clauses and results that `mla.index_scores` shares with an
/// `mla.online_reduce` that ends in `mla.emit`.
struct ScoreOutput {
  /// None if `op` is null, or is neither of those.
  static std::optional<ScoreOutput> of(mlir::Operation *op);

  /// Whether columns outside a query's range are -inf.
  bool cleans() const;
  /// The view, if its indices name the keys to score; otherwise null.
  GatherKVOp getCandidates() const;
  /// The keys of one column.
  int64_t getBlockSize() const { return block.value_or(1); }

  llvm::SmallVector<AxisMatch> getAxisMatches() const;
  /// Checks all but the axes that must match.
  mlir::LogicalResult verify() const;

  mutable ReaderOp op;
  /// All but `scores` may be null.
  mlir::Value scores, lengths, starts, ends, columns;
  std::optional<uint32_t> block;
  /// Whether a score is of one head, and not a sum over heads.
  bool isByHead;
  bool isRelative, isClean;
  uint64_t budget;
};

} // namespace mlac::mla

#endif // MLAC_DIALECT_MLA_SCORES_H
