// The keys' side of an op that reads a view: from a view's entries to tiles of
// its rows.

#ifndef MLAC_PASSES_TILING_KEYS_H
#define MLAC_PASSES_TILING_KEYS_H

#include "passes/Tiling/Queries.h"

namespace mlac {

/// Whether all of a call's sequences have as many entries.
bool haveEqualLengths(const Reader &reader);
/// The most entries that a sequence can have, by the shapes alone, as an i32.
mlir::Value getMaxLength(const Reader &reader, int64_t tokens);

/// The indices that one query, which must exist, has in a part of its view.
class QueryIndices {
public:
  /// `number` is the part's.
  QueryIndices(const Sequence &query, size_t number);

  /// The index in `slot`, of which there must be some; or -1 if the slot is
  /// past `length`, or the query sees no key of that index.
  mlir::Value load(mlir::Value slot) const;

  mlir::Value length;
  /// An i1: whether they are contiguous i32, as a list is.
  mlir::Value areLikeList;

private:
  Emitter &b;
  /// The query sees the indices from `lowest`, if any, to below `limit`.
  mlir::Value row, lowest, limit;
};

/// The entries of one sequence's view, in tiles of `tokens`. Each *part* of a
/// concatenated view starts a tile. All numbers are i32.
class Keys {
public:
  Keys(const Sequence &sequence, int64_t tokens);

  mlir::Value getLength() const { return length; }
  /// What a query's default position counts back from.
  mlir::Value getKeyCount() const { return parts.front().keys; }
  /// The position of a valid entry of the first part.
  mlir::Value findPosition(mlir::Value entry);
  /// The cache's slot for a valid position of the first part.
  mlir::Value findSlot(mlir::Value position);
  /// Makes the entries from `entry` on invalid.
  void endAtEntry(mlir::Value entry);
  /// Makes the keys before position `key` invalid, unless it is null.
  void startAtKey(mlir::Value key) {
    if (key)
      firstKey = firstKey ? b.max(firstKey, key) : key;
  }
  /// Makes the keys from position `key` on invalid.
  void endAtKey(mlir::Value key);

  /// Emits a tile's first entry.
  using FirstFn = llvm::function_ref<mlir::Value()>;

  struct Located {
    /// Each key's position, or -1 if it is invalid.
    mlir::Value positions;
    /// Null unless queries are grouped. For each key, a bit for each query that
    /// sees it.
    mlir::Value members;
    /// What each group's gather needs.
    llvm::SmallVector<mlir::ValueRange, 2> ofGroups;
  };
  /// Emits the stages that find a tile's keys, with `suffix` on their names.
  Located emitLocating(FirstFn getFirst, llvm::StringRef suffix = "");
  /// In the cache of a view that has one part.
  Rows getRows(const Located &located) {
    return getRows(parts.front(), located.ofGroups.front());
  }

  struct Tile {
    mlir::Value positions, members;
    /// Each key's row and its value, or zeros. These may be the same tile.
    mlir::Value rows, values;
  };
  /// For each key of the tile at entry `first`, a bit for each query of the
  /// group that has its index.
  mlir::Value loadMembers(mlir::Value first);
  /// Emits all the stages that bring in a tile, decoded.
  Tile emitStages(FirstFn getFirst, tile::ScheduleAttr schedule);

private:
  friend QueryIndices;

  /// One `mla.gather_kv`.
  struct Part {
    /// Its entries, among the sequence's.
    mlir::Value start, end;
    /// Positions from this one on are invalid.
    mlir::Value keys;
    mlir::Value cache, scales, values, valueScales, indices, table, offset;
    mlir::Value pages, pageSize;
    /// If the sequence is listed, `indices` is only its own, with these.
    mlir::Value members;
    /// The place of its cache's format in `formats`, if that has several.
    mlir::Value format;
    mutable mla::GatherKVOp op;
  };
  using Parts = llvm::ArrayRef<Part>;

  Part describe(mla::GatherKVOp op, const Extent &extent, mlir::Value start);
  /// The one of `alike` that the tile at entry `first` is in.
  Part pick(Parts alike, mlir::Value first);

  /// The slot of a position, in a view without a table.
  mlir::Value getSlot(const Part &part, mlir::Value position);
  /// In the table's own type, and as an i32.
  mlir::Value loadPage(const Part &part, mlir::Value position);
  mlir::Value lookUpPage(const Part &part, mlir::Value position) {
    return saturateToI32(b, loadPage(part, position));
  }
  /// Returns the length of the sequence's list, and points `part` at that.
  mlir::Value findList(Part &part);
  mlir::Value emitIndex(const Part &part, mlir::Value first);
  mlir::Value emitMembers(const Part &part, mlir::Value first);
  /// `members` of a group, less the queries that `position` is hidden from.
  mlir::Value hideByPosition(mlir::Value members, mlir::Value position);
  /// `members` may be null, and is changed to 0 for invalid keys.
  llvm::SmallVector<mlir::Value> emitLocate(const Part &part, mlir::Value first,
                                            mlir::Value loaded,
                                            mlir::Value &members);
  void emitPrefetch(const Part &part, mlir::Value first);
  Rows getRows(const Part &part, mlir::ValueRange located);
  mlir::Value emitGather(const Part &part, const Rows &rows, bool ofValues);
  mlir::Value emitGatherStage(llvm::StringRef name, FirstFn getFirst,
                              const Located &located, bool ofValues);

  const Sequence &sequence;
  const Reader &reader;
  Emitter &b;
  int64_t tokens;
  mlir::Value length, firstKey;
  llvm::SmallVector<Part, 2> parts;
  /// The parts that one gather can serve: all at once, or else each alone.
  llvm::SmallVector<Parts> groups;
  /// If one gather serves all parts, their caches' different formats.
  llvm::SmallSetVector<mla::FormatAttr, 2> formats;
};

/// The f32 that a `tensor_scale` or the like stands for; null if `scale` is.
mlir::Value loadScale(Emitter &b, mlir::Value scale);

} // namespace mlac

#endif // MLAC_PASSES_TILING_KEYS_H
