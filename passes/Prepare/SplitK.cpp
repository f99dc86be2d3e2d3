// Lets each reduction that has a `merge` split its keys among blocks.

#include "dialect/MLA/MLA.h"
#include "passes/Passes.h"
#include "passes/Support/Kernels.h"

using namespace mlir;

namespace mlac {

#define GEN_PASS_DEF_SPLITK
#include "passes/Passes.h.inc"

namespace {

struct SplitKPass : impl::SplitKBase<SplitKPass> {
  using Base::Base;

  void transform() override {
    for (auto op : collect<mla::OnlineReduceOp>(getOperation())) {
      if (op.getMerge().empty())
        continue;
      if (batchInvariant)
        op.setBatchInvariant(true);
      if (Emitter b(op.getView().getLoc(), op);
          !op.getBatchInvariant() && !op.isSplit())
        op.getViewMutable().assign(mla::SplitKOp::create(b, op.getView()));
    }
  }
};

} // namespace
} // namespace mlac
