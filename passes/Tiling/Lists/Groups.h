// The groups of neighbouring queries that a long call is divided into, and the
// workspace of their lists.

#ifndef MLAC_PASSES_TILING_LISTS_GROUPS_H
#define MLAC_PASSES_TILING_LISTS_GROUPS_H

#include "passes/Tiling/Keys.h"

namespace mlac {

/// Some consecutive queries of one request, with one KV head. All are i32.
struct Group {
  /// One of them, as a sequence of its own.
  Sequence getQuery(const Reader &reader, mlir::Value member) const {
    return {reader, request, kvHead, reader.b.add(firstQuery, member)};
  }

  mlir::Value request, kvHead, firstQuery, queries;
};

/// A chunk of a call's groups, as a plan or a kernel sees it. Numbers are i32.
struct Groups {
  Groups passTo(Kernel &kernel) const;

  /// In a kernel. A group past the call's last has no queries.
  Group describe(const Reader &reader, mlir::Value inChunk) const;
  /// Writes record `number`, with a start and a length for each part's list. It
  /// will be sorted only if the group has queries.
  void
  writeRecord(const Reader &reader, mlir::Value number, const Group &group,
              llvm::ArrayRef<std::pair<mlir::Value, mlir::Value>> lists) const;

  /// The most queries to a group.
  mlir::Value size;
  /// The groups of one request, unless requests are ragged; of one KV head; and
  /// of one chunk.
  mlir::Value perRequest, perHead, perChunk;
  /// The chunk's number, as an index.
  mlir::Value chunk;
  /// One query's slots in each part of the view, and in all of them.
  llvm::SmallVector<mlir::Value, 2> slots;
  mlir::Value allSlots;

  /// The records, in the order of the groups or of their queries; and the keys
  /// of each, or -1 if it is no sequence.
  mlir::Value unsorted, keys;
  Listing listing;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_LISTS_GROUPS_H
