// The part of a plan that attention and index scores have in common.

#ifndef MLAC_PASSES_TILING_PLANREADER_H
#define MLAC_PASSES_TILING_PLANREADER_H

#include "passes/Tiling/Queries.h"
#include "passes/Tiling/Work.h"

namespace mlac {

/// Adds the checks of `op`'s queries and of its view.
void requireReader(Plan &plan, mla::ReaderOp op);

/// One of an op's schedules. Each has a launch, which has no blocks unless the
/// call chooses it.
struct Variant {
  /// Emits `emitBody` as the kernel.
  void launch(Plan &plan, llvm::function_ref<void(Kernel &)> emitBody) const;

  tile::VariantAttr attr;
  Units units;
  Grid grid;
  /// An i1.
  mlir::Value isChosen;
};

/// The variants that a call may choose, by `heads` and `queries`, which are
/// i32.
std::vector<Variant>
findVariants(const Reader &reader, mlir::Value heads, mlir::Value queries,
             llvm::function_ref<Workload(tile::VariantAttr)> describe);

} // namespace mlac

#endif // MLAC_PASSES_TILING_PLANREADER_H
