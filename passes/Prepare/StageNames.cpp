#include "passes/Prepare/StageNames.h"

#include "dialect/MLA/RowProgram.h"

using namespace mlir;

namespace mlac {

using namespace stage;

/// Work on scores is in `mask` until it depends on a reduction or on the state.
StringRef StepStages::findInReduction(Operation *op, ValueRange state) const {
  if (llvm::any_of(op->getResults(), mla::isFeatureVector))
    return kAccumulate;
  bool isOfState = isa<mla::KeyReductionOp>(op);
  op->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands())
      isOfState |= llvm::is_contained(state, operand) ||
                   ofOps.lookup(operand.getDefiningOp()) == kState;
  });
  return isOfState ? kState : kMaskScores;
}

StepStages::StepStages(mla::OnlineReduceOp op) {
  auto emit = op.findInStep<mla::EmitOp>();
  bool isByHead = emit && !mla::isHeadSum(emit.getValue());
  if (!emit)
    names = {kScore, kMaskKeys, kMaskScores, kState, kRound, kAccumulate};
  else if (isByHead)
    names = {kScore, kReduce, kOutput};
  else
    names = {kScore, kFold, kOutputKeys, kOutputScores};

  for (Operation &inner : op.getStep().front()) {
    auto map = dyn_cast<mla::MapOp>(inner);
    bool isOfSums = &inner == emit || (map && mla::isHeadSum(map));
    StringRef name = isa<mla::DotOp>(inner) ? kScore
                     : !emit    ? findInReduction(&inner, op.getState())
                     : isByHead ? kReduce
                     : isOfSums ? kOutputScores
                                : kFold;
    ofOps[&inner] = name;
  }
}

StringRef StepStages::getMaskStage(Value vector) const {
  return get(vector.getDefiningOp()) == kState ? kState : kMaskScores;
}

StringRef StepStages::getStateStage(Value value) const {
  return mla::isFeatureVector(value) ? kAccumulate : kState;
}

} // namespace mlac
