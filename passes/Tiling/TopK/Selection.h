// How one block finds the entries with the largest keys, by a radix select:
// exactly, and in order. A *key* here is an integer that ranks an entry.
//
// A *bin* is a range of keys that holds the smallest one wanted. A histogram of
// the keys in it narrows it to one of the histogram's buckets, or *parts*. Once
// few enough keys are in or above it, usually after one pass, a second pass
// lists those candidates. The same two steps then finish the job in shared
// memory.
//
// The first histogram is of a sample. If the second pass then finds too few
// candidates or too many, both are repeated with all the keys.
//
// Counting does not depend on the threads' order, and listing goes by prefix
// sums, so the result never varies.

#ifndef MLAC_PASSES_TILING_TOPK_SELECTION_H
#define MLAC_PASSES_TILING_TOPK_SELECTION_H

#include "passes/Tiling/Threads.h"

namespace mlac {

/// Below the key of any entry, and the least that one may have.
inline constexpr int32_t kNoKey = INT32_MIN, kLeastKey = kNoKey + 1;
/// Keys from here on rank as their scores do. Those below have other uses.
inline constexpr int32_t kLeastOrdinaryKey = kLeastKey + 2;

/// All numbers are i32, and keys compare as signed.
struct Entries {
  mlir::Value count;
  /// Of an entry below `count`.
  llvm::function_ref<mlir::Value(mlir::Value)> getKey;
  /// If not null, a quicker way to tell whether an entry's key is at least
  /// `low`, which is at least `kLeastOrdinaryKey`.
  llvm::function_ref<mlir::Value(mlir::Value entry, mlir::Value low)> reaches;
};

struct Chosen {
  Table entries;
  mlir::Value count;
};

/// Lists the `wanted` entries with the largest keys, ascending; ties go to the
/// earlier. There are at least that many, and unless there are none it
/// is from 1 to `mla::kMaxTopK`. Those with keys below `floor` are left out.
Chosen emitSelection(const Threads &threads, const Entries &entries,
                     mlir::Value wanted, mlir::Value floor);

} // namespace mlac

#endif // MLAC_PASSES_TILING_TOPK_SELECTION_H
