// Which keys an op scores for each query, and where the scores go.

#ifndef MLAC_PASSES_TILING_SCORERANGES_H
#define MLAC_PASSES_TILING_SCORERANGES_H

#include "dialect/MLA/Scores.h"
#include "passes/Tiling/Plan/Chunk.h"
#include "passes/Tiling/Queries.h"

namespace mlac {

/// Positions, or queries, from `start` to below `end`, which is no less.
struct Range {
  mlir::Value start, end;
};

/// An op and one chunk of its queries, as a plan or a kernel sees them. All
/// numbers are i32.
struct Scores {
  /// The indices of a query of `sequence`, in a tensor with the queries' axes.
  llvm::SmallVector<mlir::Value> locate(mlir::Value request,
                                        mlir::Value query) const;
  /// Counted across requests.
  mlir::Value getNumber(mlir::Value request, mlir::Value query) const;
  /// The chunk's queries, counted likewise.
  Range getChunk() const;

  /// The query's element of `starts` or `ends`.
  mlir::Value loadBound(mlir::Value bounds, const Sequence &sequence,
                        mlir::Value query) const;
  /// The query's keys, or else the entries of its own sequence's candidates. If
  /// it has none, both bounds are 0.
  Range getRange(const Sequence &sequence, mlir::Value query) const;
  /// The column of the key at `position`, in a range from `start`.
  mlir::Value getColumn(mlir::Value position, mlir::Value start) const;
  /// The columns of a query's range.
  Range getColumns(Range keys) const;

  /// Where the scores of a query and a group start, as an i64. Finding that
  /// costs more than a store, so it is done once.
  mlir::Value findRow(mlir::Value request, mlir::Value query,
                      mlir::Value group) const;
  void store(mlir::Value score, mlir::Value row, mlir::Value column) const;
  /// Stores the largest score of one group of keys.
  void storeGroup(mlir::Value score, mlir::Value row, mlir::Value column) const;

  /// The keys whose largest score is found in a tile. Groups begin at multiples
  /// of this.
  int64_t getGroupSize() const;
  /// The first key of the group of the key at `position`.
  mlir::Value startGroup(mlir::Value position) const {
    return reader.b.bitAnd(position, -getGroupSize());
  }
  /// Whether a column has several groups. It then starts as -inf, and atomics
  /// raise it.
  bool isRaised() const { return getGroupSize() < output.getBlockSize(); }
  /// A chunk's only reader is a top-k, which keeps to the ranges itself.
  bool cleans() const {
    return chunk.scores && (isRaised() || (output.cleans() && !chunk.number));
  }

  Scores passTo(Kernel &kernel, const Reader &own) const {
    return {own, output, chunk.passTo(kernel), kernel.receive(columns)};
  }

  const Reader &reader;
  mla::ScoreOutput output;
  Chunk chunk;
  mlir::Value columns;
};

/// Adds the launch that writes the op's `lengths` and cleans its scores, if it
/// needs one.
void launchRanges(Plan &plan, const Scores &scores);

} // namespace mlac

#endif // MLAC_PASSES_TILING_SCORERANGES_H
