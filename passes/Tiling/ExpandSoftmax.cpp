#include "dialect/MLA/MLA.h"
#include "passes/Kernels.h"
#include "passes/Passes.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_EXPANDSOFTMAX
#include "passes/Passes.h.inc"

static SmallVector<Value> expand(Emitter &b, mla::OnlineSoftmaxOp op) {
  RankedTensorType rowType = op.getMax().getType();
  auto perRow = [&](ArrayRef<Value> inputs,
                    function_ref<Value(MapScalars)> body) -> Value {
    return MapOp::create(b, rowType.getShape(),
                         MapInputs{.tiles = llvm::to_vector<2>(inputs)}, body);
  };
  auto exp2OfDifference = [&](MapScalars in) {
    return math::Exp2Op::create(b, b.sub(in[0], in[1]));
  };

  Value tileMax =
      ReduceOp::create(b, rowType, ReductionKind::Max, op.getScores());
  Value max = perRow({op.getMax(), tileMax},
                     [&](MapScalars in) { return b.max(in[0], in[1]); });
  // Subtracting -inf from -inf would give NaN.
  Value shift = perRow(max, [&](MapScalars in) {
    return b.max(in[0], double(std::numeric_limits<float>::lowest()));
  });
  Value alpha = perRow({op.getMax(), shift}, exp2OfDifference);
  Value weights = MapOp::create(
      b, op.getScores().getType().getShape(),
      MapInputs{.tiles = {op.getScores()}, .rows = {shift}}, exp2OfDifference);
  Value tileSum = ReduceOp::create(b, rowType, ReductionKind::Add, weights);
  Value sum = perRow({op.getSum(), alpha, tileSum}, [&](MapScalars in) {
    return math::FmaOp::create(b, in[0], in[1], in[2]);
  });
  return {weights, alpha, max, sum};
}

static SmallVector<Value> expand(Emitter &b, mla::AccumulateOp op) {
  Value acc = op.getAcc();
  if (op.getAlpha())
    acc = MapOp::create(b, op.getType().getShape(),
                        MapInputs{.tiles = {acc}, .rows = {op.getAlpha()}},
                        [&](MapScalars in) { return b.mul(in[0], in[1]); });
  return {ContractOp::create(b, op.getType(), op.getWeights(), op.getValues(),
                             acc, /*transposed=*/false)};
}

template <typename OpT>
static void expandAll(Operation *root) {
  for (OpT op : collect<OpT>(root)) {
    Emitter b(op.getLoc(), op);
    op->replaceAllUsesWith(expand(b, op));
    op.erase();
  }
}

namespace {

struct ExpandSoftmaxPass : impl::ExpandSoftmaxBase<ExpandSoftmaxPass> {
  void runOnOperation() override {
    expandAll<mla::OnlineSoftmaxOp>(getOperation());
    expandAll<mla::AccumulateOp>(getOperation());
  }
};

} // namespace
} // namespace mlac
