// What the ways of choosing the largest entries share. A *key* here is an
// integer that ranks an entry, and a *bin* is a range of keys that holds the
// smallest one wanted.

#ifndef MLAC_PASSES_TILING_TOPK_ENTRIES_H
#define MLAC_PASSES_TILING_TOPK_ENTRIES_H

#include "passes/Tiling/Threads.h"

namespace mlac {

inline constexpr int kWordBits = 32;

/// Below the key of any entry, and the least that one may have.
inline constexpr int32_t kNoKey = INT32_MIN, kLeastKey = kNoKey + 1;
/// Keys from here on rank as their scores do. Those below have other uses.
inline constexpr int32_t kLeastOrdinaryKey = kLeastKey + 2;

/// All numbers are i32, and keys compare as signed. An entry's *word* is what
/// memory holds for it.
struct Entries {
  mlir::Value getKey(mlir::Value entry) const {
    return toKey ? toKey(load(entry), entry) : load(entry);
  }

  mlir::Value count;
  /// The word of an entry below `count`.
  llvm::function_ref<mlir::Value(mlir::Value entry)> load;
  /// Null if words are keys.
  llvm::function_ref<mlir::Value(mlir::Value word, mlir::Value entry)> toKey;
  /// If not null, a quicker way to tell whether an entry's key is at least
  /// `low`, which is at least `kLeastOrdinaryKey`.
  llvm::function_ref<mlir::Value(mlir::Value word, mlir::Value entry,
                                 mlir::Value low)>
      reaches;
};

struct Chosen {
  Table entries;
  mlir::Value count;
  /// Null unless a cluster chooses: how many its earlier blocks have, and all.
  Sums inCluster;
};

/// Which of a thread's consecutive entries are in or above a bin, a bit for
/// each.
struct Marks {
  mlir::Value reaching, above;
};

/// Gives `put` each entry above the bin, and the first `quota` in it, each with
/// its place among them. This thread's marks start at entry `own`. `seen`
/// counts the earlier entries above the bin and those in it, and is advanced.
void listMarked(
    const Threads &threads, const Marks &marks, mlir::Value own,
    mlir::Value quota, Emitter::State seen,
    llvm::function_ref<void(mlir::Value place, mlir::Value entry)> put);

mlir::Value countBits(Emitter &b, mlir::Value word);

} // namespace mlac

#endif // MLAC_PASSES_TILING_TOPK_ENTRIES_H
