// How a launch of a long call finds its sequences, which small kernels before
// it have listed. Lists/PlanLists.h says how those fit together.

#ifndef MLAC_PASSES_TILING_LISTING_H
#define MLAC_PASSES_TILING_LISTING_H

#include "passes/Support/Tiles.h"
#include "passes/Tiling/Plan/Kernel.h"

namespace mlac {

/// The columns of a sequence's *record*.
struct Record {
  enum : int64_t {
    Queries,
    Request,
    KvHead,
    FirstQuery,
    /// Its row before the records were sorted.
    Number,
    kCommon
  };
  /// Where the indices of each part of the view are in the lists, and how many
  /// there are.
  static int64_t getStart(size_t part) { return kCommon + 2 * int64_t(part); }
  static int64_t getLength(size_t part) { return getStart(part) + 1; }
  /// As a start: the query has no list, and its indices are read where they
  /// are.
  static constexpr int64_t kInPlace = -1;
  static int64_t countFields(size_t parts) { return getStart(parts); }
};

/// All its tensors are in the workspace.
struct Listing {
  /// The most indices that a group's queries have in one part of the view.
  static constexpr int64_t kMaxIndices = 1 << 14;

  /// In a kernel.
  mlir::Value loadCount(Emitter &b) const {
    return emitLoad(b, records, {b.i32(0), b.i32(0)});
  }
  mlir::Value loadField(Emitter &b, mlir::Value sequence, int64_t field) const {
    return emitLoad(b, records, {b.add(sequence, 1), b.i32(field)});
  }

  Listing passTo(Kernel &kernel) const {
    return {isGrouped, kernel.receive(records), kernel.receive(indices),
            kernel.receive(members), kernel.receive(areApart)};
  }

  /// Whether a sequence is a group of queries, whose list is their union.
  bool isGrouped;
  /// The number of sequences in the first row, and then a record for each,
  /// longest first.
  mlir::Value records;
  /// All the lists, end to end.
  mlir::Value indices;
  /// For each index of a union, a bit for each query that has it.
  mlir::Value members;
  /// For each group, whether its queries must be run one by one.
  mlir::Value areApart;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_LISTING_H
