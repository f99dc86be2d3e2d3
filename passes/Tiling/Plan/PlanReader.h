// The part of a plan that reductions and scores have in common.

#ifndef MLAC_PASSES_TILING_PLAN_PLANREADER_H
#define MLAC_PASSES_TILING_PLAN_PLANREADER_H

#include "passes/Tiling/Queries.h"
#include "passes/Tiling/Work/Workload.h"

namespace mlac {

/// Adds the checks of `op`'s queries and of its view.
void requireReader(Plan &plan, mla::OnlineReduceOp op);

/// One of an op's schedules. Each has a launch, which has no blocks unless the
/// call chooses it.
struct Variant {
  /// Emits `emitBody` as the kernel, which has received the planned work.
  void
  launch(Plan &plan,
         llvm::function_ref<void(Kernel &, mlir::Value work)> emitBody) const;

  tile::VariantAttr attr;
  mutable tile::PlanWorkOp planned;
  /// An i1.
  mlir::Value isChosen;
};

/// The variants that a call may choose, by `heads` and `queries`, which are
/// i32.
std::vector<Variant>
findVariants(const Reader &reader, mlir::Value heads, mlir::Value queries,
             llvm::function_ref<Workload(tile::VariantAttr)> describe);

} // namespace mlac

#endif // MLAC_PASSES_TILING_PLAN_PLANREADER_H
