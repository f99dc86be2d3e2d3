// Rewrites attention, index scores and `mla.combine` as row programs.

#include "passes/Prepare/Decompose.h"

#include "dialect/MLA/Signature.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "passes/Passes.h"
#include "passes/Prepare/Presets.h"
#include "passes/Prepare/Program.h"
#include "passes/Support/Kernels.h"

using namespace mlir;

namespace mlac {

#define GEN_PASS_DEF_DECOMPOSE
#include "passes/Passes.h.inc"

Value readScale(Emitter &b, Value scale) {
  if (scale && isa<TensorType>(scale.getType()))
    return tensor::ExtractOp::create(b, scale, b.index(0));
  return scale;
}

Value multiplyAny(Emitter &b, Value first, Value second) {
  return !first ? second : second ? b.mul(first, second) : first;
}

Value mapVectors(Emitter &b, ValueRange inputs,
                 function_ref<Value(ValueRange)> element) {
  return mla::MapOp::create(
      b, cast<ShapedType>(inputs.front().getType()).getDimSize(0), inputs,
      element);
}

/// A copy of `view` whose parts have no `tensor_scale`.
static Value dropTensorScales(Emitter &b, Value view) {
  Operation *copy = view.getDefiningOp()->clone();
  if (auto gather = dyn_cast<mla::GatherKVOp>(copy))
    gather.getTensorScaleMutable().clear();
  else
    for (OpOperand &part : copy->getOpOperands())
      part.set(dropTensorScales(b, part.get()));
  return b.insert(copy)->getResult(0);
}

ReductionBuilder::ReductionBuilder(mla::ReaderOp source, TypeRange results)
    : b(getWrittenLoc(source), source) {
  Value view = source.getView();
  if (SmallVector<mla::GatherKVOp> parts = mla::getGathers(view);
      !parts.empty() && mla::haveOneTensorScale(parts))
    tensorScale = parts.front().getTensorScale();
  if (tensorScale)
    view = dropTensorScales(b, view);
  op = mla::OnlineReduceOp::create(
      b, source.getLoc(), results, source.getQuery(), view, source.getOffset(),
      source.getQueryOffsets(), source.getCausal(), source.getKeyStride(),
      /*window=*/nullptr, /*batch_invariant=*/false, /*typical_heads=*/nullptr,
      source.getScheduleAttr(), /*lossy=*/nullptr);
  op.setWindow(source.getWindow());
  op.setTypicalHeads(source.getTypicalHeads());
  op.setBatchInvariant(source.getComputation().isBatchInvariant);
  op.setLossy(source.getComputation().lossy);
}

ValueRange ReductionBuilder::begin(Region &region, TypeRange arguments) {
  return b
      .createBlock(&region, {}, arguments,
                   SmallVector(arguments.size(), b.getLoc()))
      ->getArguments();
}

ValueRange ReductionBuilder::beginStep(ValueRange fromPrologue) {
  mla::YieldOp::create(b, fromPrologue);
  SmallVector<Type> types{op.getView().getType()};
  llvm::append_range(types, fromPrologue.getTypes());
  return begin(op.getStep(), types);
}

Value ReductionBuilder::applyTensorScale(Value value) {
  return multiplyAny(b, value, readScale(b, tensorScale));
}

Value ReductionBuilder::inlineScore(Region &region, Value score) {
  using enum mla::Coordinate;
  IRMapping values;
  values.map(region.getArgument(0), score);
  for (auto [argument, coordinate] :
       llvm::zip(region.getArguments().drop_front(),
                 std::array{Request, Head, Position, Key}))
    if (!argument.use_empty())
      values.map(argument, mla::CoordinateOp::create(b, coordinate));
  for (Operation &inner : region.front().without_terminator())
    b.clone(inner, values);
  return values.lookupOrDefault(region.front().getTerminator()->getOperand(0));
}

/// Only a mask or a score region sees positions.
static void remarkOnIdlePositions(mla::ReaderOp op) {
  bool hasRegion = llvm::any_of(op->getRegions(),
                                [](Region &region) { return !region.empty(); });
  if (op.getCausal() || hasRegion)
    return;
  if (op.getOffset() || op.getKeyStride() != 1)
    emitRemark(getWrittenLoc(op))
        << (op.getOffset() ? "'offset'" : "'key_stride'")
        << " hides no key without 'causal'";
}

static void decomposeAll(func::FuncOp program) {
  // A result is known by its op's name for it, which the new op lacks.
  auto names = llvm::map_to_vector(
      llvm::seq(program.getNumResults()),
      [&](unsigned index) { return mla::getResultName(program, index); });
  for (auto [index, name] : llvm::enumerate(names))
    program.setResultAttr(index, mla::MLADialect::kNameAttr,
                          StringAttr::get(program.getContext(), name));

  llvm::for_each(collect<mla::ReaderOp>(program), remarkOnIdlePositions);
  for (mla::AttentionOp op : collect<mla::AttentionOp>(program))
    decompose(op);
  for (mla::CombineOp op : collect<mla::CombineOp>(program))
    decompose(op);
  for (mla::IndexScoresOp op : collect<mla::IndexScoresOp>(program))
    decompose(op);
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(program.front())))
    if (isa<mla::GatherKVOp, mla::ConcatKVOp, mla::SplitKOp>(op) &&
        op.use_empty())
      op.erase();
}

namespace {

struct DecomposePass : impl::DecomposeBase<DecomposePass> {
  void transform() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (!isProgram(function))
        continue;
      if (failed(verifyProgram(function)))
        return signalPassFailure();
      decomposeAll(function);
    }
  }
};

} // namespace
} // namespace mlac
