// How a block or a cluster finds the entries with the largest keys among any
// number, by a radix select: exactly, and in order.
//
// A histogram of a bin's keys narrows it to one of its buckets, or *parts*.
// Once few enough keys are in or above it, usually after one pass, a second
// pass lists those candidates. The same two steps then finish the job in shared
// memory.
//
// The first histogram is of a sample. If the second pass then finds too few
// candidates or too many, both are repeated with all the keys.
//
// The blocks of a cluster each take a range of the entries. They add up their
// histograms, so all of them narrow the same bin.
//
// Counting does not depend on the threads' order, and listing goes by prefix
// sums, so the result never varies.

#ifndef MLAC_PASSES_TILING_TOPK_HISTOGRAMS_H
#define MLAC_PASSES_TILING_TOPK_HISTOGRAMS_H

#include "passes/Tiling/TopK/Entries.h"

namespace mlac {

/// The first of this block's entries, and their number.
std::pair<mlir::Value, mlir::Value> divideEntries(Emitter &b, mlir::Value total,
                                                  int64_t blocks);

/// Lists the `wanted` entries with the largest keys, ascending; ties go to the
/// earlier. There are at least that many, and unless there are none it
/// is from 1 to `mla::kMaxTopK`. Those with keys below `floor` are left out.
/// `entries` are this block's own, of `total` among the cluster's `blocks`.
Chosen selectByHistograms(const Threads &threads, const Entries &entries,
                          mlir::Value wanted, mlir::Value floor,
                          int64_t blocks = 1, mlir::Value total = nullptr);

} // namespace mlac

#endif // MLAC_PASSES_TILING_TOPK_HISTOGRAMS_H
