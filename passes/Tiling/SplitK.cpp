#include "dialect/MLA/MLA.h"
#include "passes/Kernels.h"
#include "passes/Passes.h"

using namespace mlir;

namespace mlac {

#define GEN_PASS_DEF_SPLITK
#include "passes/Passes.h.inc"

static RankedTensorType getPartsType(Value result) {
  auto whole = cast<RankedTensorType>(result.getType());
  SmallVector<int64_t> shape{ShapedType::kDynamic};
  llvm::append_range(shape, whole.getShape());
  return RankedTensorType::get(shape, Float32Type::get(result.getContext()));
}

static void splitKeys(mla::AttentionOp op) {
  Emitter b(op.getLoc(), op);
  op.getViewMutable().assign(mla::SplitKOp::create(b, op.getView()));
  b.setInsertionPointAfter(op);
  auto combine = mla::CombineOp::create(
      b, op.getResultTypes(), op.getOut(), op.getLse(), op.getMaxLogits(),
      op.getSink(), op.getBase2Attr(), op.getEmptyLseAttr());
  for (auto [parts, whole] : llvm::zip(op.getResults(), combine.getResults())) {
    parts.replaceAllUsesExcept(whole, combine);
    parts.setType(getPartsType(whole));
  }
  op.getSinkMutable().clear();
  op.removeBase2Attr();
  op.removeEmptyLseAttr();
}

namespace {

struct SplitKPass : impl::SplitKBase<SplitKPass> {
  using Base::Base;

  void transform() override {
    for (mla::AttentionOp op : collect<mla::AttentionOp>(getOperation())) {
      if (batchInvariant)
        op.setBatchInvariant(true);
      if (!op.getBatchInvariant() && !op.isSplit())
        splitKeys(op);
    }
  }
};

} // namespace
} // namespace mlac
