// The small kernels that list a chunk's sequences. They have no tiles, and are
// written for single threads.

#ifndef MLAC_PASSES_TILING_LISTS_LISTKERNELS_H
#define MLAC_PASSES_TILING_LISTS_LISTKERNELS_H

#include "passes/Tiling/Lists/Groups.h"

namespace mlac {

/// The most queries with `slots` each that `launchUnite` can take as a group.
mlir::Value countUnitable(const Reader &reader, mlir::Value slots,
                          const Target &target);

/// Lists each group whose union costs at most `percent` of what its queries
/// would apart, and marks the others `areApart`.
void launchUnite(Plan &plan, const Reader &reader, const Groups &groups,
                 mlir::Value percent);

/// Lists each query of the groups that are apart, without its invalid indices.
void launchCompact(Plan &plan, const Reader &reader, const Groups &groups);

/// The most records that `launchSort` takes.
int64_t getMaxSorted(const Target &target);

/// Moves those of the first `count` records that have queries to the listing.
void launchSort(Plan &plan, const Reader &reader, const Groups &groups,
                mlir::Value count);

} // namespace mlac

#endif // MLAC_PASSES_TILING_LISTS_LISTKERNELS_H
