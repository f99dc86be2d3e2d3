// The shape rules that all ops with queries and a view have.

#ifndef MLAC_DIALECT_MLA_READER_H
#define MLAC_DIALECT_MLA_READER_H

#include "dialect/MLA/MLA.h"

namespace mlac::mla {

/// The names of the axes of `query` before its heads.
inline std::string listQueryAxes(bool batched) {
  return batched ? "requests, queries" : "queries";
}

/// Matches `count` axes from `first` on to those from `rows` on. From `skipped`
/// on, the axes of `rows`' tensor are requests if `batched`, queries and heads.
void matchRowAxes(llvm::SmallVectorImpl<AxisMatch> &matches, Axis first,
                  Axis rows, bool batched, int64_t count, int64_t skipped = 0);

/// Matches the leading axes of `tensor`, unless it is null, to `op`'s queries.
void matchQueryAxes(llvm::SmallVectorImpl<AxisMatch> &matches, ReaderOp op,
                    mlir::Value tensor, llvm::StringRef name, bool hasHeads);

/// Between `op`'s queries, its offset and its view.
llvm::SmallVector<AxisMatch> matchViewAxes(ReaderOp op);

/// Checks the ranks and the heads of the same.
mlir::LogicalResult verifyReader(ReaderOp op);

/// Checks a region that maps a score, unless it is empty.
mlir::LogicalResult verifyScoreRegion(mlir::Region &region);

} // namespace mlac::mla

#endif // MLAC_DIALECT_MLA_READER_H
