// The queries' side of an op that reads a view: which of them read the same
// keys.

#ifndef MLAC_PASSES_TILING_QUERIES_H
#define MLAC_PASSES_TILING_QUERIES_H

#include "passes/Tiling/Listing.h"
#include "passes/Tiling/Plan/Plan.h"
#include "passes/Tiling/RowTile.h"

namespace mlac {

/// The sizes of one `mla.gather_kv`, as i32.
struct Extent {
  Extent(Emitter &b, const Scope &scope, mla::GatherKVOp view);

  /// The positions that `count` of the `listed` pages or slots have room for.
  mlir::Value getCapacity(Emitter &b, mlir::Value count) const;

  bool hasTable;
  /// A cache without pages has a page for each row.
  mlir::Value pages, pageSize;
  /// What `offsets` point into: the table's pages, or else the cache's slots.
  mlir::Value listed;
  /// The positions that all of those have room for.
  mlir::Value capacity;
};

/// Short enough that one decoding query keeps several processors busy.
inline constexpr int64_t kFixedPartLength = 256;

/// An op that reads a view, and its sizes, as a plan or a kernel sees them.
///
/// A *row* is one head of one query. A *sequence* is the rows that read the
/// same keys: those of one KV head and one query or, if the view has no
/// indices, all the queries of one request. A listing may have groups of
/// queries.
struct Reader {
  Reader(Emitter &b, const Scope &scope, mla::OnlineReduceOp op);
  Reader(Kernel &kernel, const Reader &ofPlan);

  /// The rows of each sequence or, if requests differ, of the average one.
  mlir::Value countTypicalRows() const;
  /// Likewise its queries.
  mlir::Value countTypicalQueries() const;
  mlir::Value countSequences() const;
  /// The first query of a ragged request, in a kernel. It never decreases.
  mlir::Value loadQueryOffset(mlir::Value request) const;
  /// A request's first query, and its end.
  std::pair<mlir::Value, mlir::Value> getQueryRange(mlir::Value request) const;
  /// Bisects for the last request for which `isReached` holds, or else gives 0.
  mlir::Value
  findLastRequest(llvm::function_ref<mlir::Value(mlir::Value)> isReached) const;
  mlir::Value getSize(const mla::Axis &axis) const {
    return b.toI32(scope.getSize(b, axis));
  }

  bool isRagged() const { return op.getQueryOffsets() != nullptr; }
  bool haveEqualRows() const { return isIndexed || !isRagged(); }
  bool isGrouped() const { return listing && listing->isGrouped; }
  /// Whether keys are cut every `kFixedPartLength` entries. Prefill has no
  /// request axis, and enough queries without that.
  bool hasFixedParts() const {
    return op.getBatchInvariant() && isIndexed && op.isBatched() &&
           !op.getMerge().empty();
  }
  /// Whether each sequence has.
  bool hasOneQuery() const { return isIndexed && !isGrouped(); }

  Emitter &b;
  const Scope &scope;
  mutable mla::OnlineReduceOp op;
  llvm::SmallVector<mla::GatherKVOp> views;
  bool isIndexed;
  /// All i32. `queries` is the size of that axis, `allQueries` those of all
  /// requests, and `group` the heads to a KV head.
  mlir::Value requests, queries, allQueries, kvHeads, group;
  /// In a kernel, the ragged requests before the first decrease of the offsets.
  mlir::Value unpaddedRequests;
  /// `queries * group`, if every sequence has that many rows; otherwise null.
  mlir::Value equalRows;
  /// The sizes of each view.
  llvm::SmallVector<Extent, 2> extents;
  /// If the sequences are listed: where, and how many; in a plan, at most.
  std::optional<Listing> listing;
  mlir::Value listed;
};

/// One sequence, in a kernel. All its numbers are i32.
class Sequence {
public:
  Sequence(const Reader &reader, mlir::Value number);
  /// Of one query of a view with indices.
  Sequence(const Reader &reader, mlir::Value request, mlir::Value kvHead,
           mlir::Value query);
  /// With the request of a query, counted across requests, and KV head 0. It
  /// has no `rows`.
  static Sequence ofQuery(const Reader &reader, mlir::Value query);

  mlir::Value getQuery(mlir::Value row) const;
  mlir::Value getHead(mlir::Value row) const;
  /// `count` rows from `first` on. Their default positions count back from
  /// `keys`. The result refers to this object.
  RowTile getRows(mlir::Value first, int64_t count, mlir::Value keys) const;

  /// Whether `query` is in the request's range of queries.
  mlir::Value owns(mlir::Value query) const;
  /// The query of `row`, or the request's last if that comes first.
  mlir::Value getClampedQuery(mlir::Value row) const {
    return b.min(getQuery(row), b.sub(end, 1));
  }
  /// As an index, given the number of keys that the default offset counts from.
  mlir::Value getPosition(mlir::Value query, mlir::Value keys) const;
  /// Keys before this position are hidden from `query`. Null without a window.
  mlir::Value getStartKey(mlir::Value query, mlir::Value keys) const;
  /// Keys from this position on are hidden from it.
  mlir::Value getEndKey(mlir::Value query, mlir::Value keys) const;

  const Reader &reader;
  mlir::Value request, kvHead, firstQuery, rows;
  /// The request's queries.
  mlir::Value begin, end;
  /// Its place in the reader's listing, if that has one.
  mlir::Value record;

private:
  explicit Sequence(const Reader &reader) : reader(reader), b(reader.b) {}
  void findRequest(mlir::Value query);
  /// The keys that are complete at `distance` positions before `query`.
  mlir::Value countKeysUpTo(mlir::Value query, mlir::Value keys,
                            int64_t distance) const;

  Emitter &b;
};

/// `offsets[index]` and the next, clamped to a range within 0 to `limit`.
std::pair<mlir::Value, mlir::Value> loadOffsetRange(Emitter &b,
                                                    mlir::Value offsets,
                                                    mlir::Value index,
                                                    mlir::Value limit);

} // namespace mlac

#endif // MLAC_PASSES_TILING_QUERIES_H
