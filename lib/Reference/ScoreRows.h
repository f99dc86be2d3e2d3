// Where each key's score goes, for `mla.index_scores` and `mla.emit`.

#ifndef MLAC_LIB_REFERENCE_SCOREROWS_H
#define MLAC_LIB_REFERENCE_SCOREROWS_H

#include "dialect/MLA/Scores.h"
#include "lib/Reference/Queries.h"

namespace mlac::reference {

/// Gives a score for each key, from some heads of one query: those of a KV
/// head or, with `block`, a single one.
using ScoreFunction = llvm::function_ref<mlir::FailureOr<std::vector<double>>(
    int64_t query, Stretch heads, llvm::ArrayRef<Key> keys)>;

/// Computes the scores and lengths of `output`.
mlir::LogicalResult computeScoreRows(const mla::ScoreOutput &output,
                                     const Queries &queries, Frame &frame,
                                     ScoreFunction score);

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_SCOREROWS_H
