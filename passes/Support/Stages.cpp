#include "passes/Support/Stages.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

bool isSuperseded(StageOp stage) {
  return stage.matches(stage::kQuery) && stage.getNumResults() == 0;
}

StageOp updateResults(StageOp stage) {
  stage.replaceAllUsesWith(stage.getYielded());
  auto isOutside = [&](OpOperand &use) {
    return !stage->isAncestor(use.getOwner());
  };
  SmallVector<Value> used;
  for (Operation &op : *stage.getBody())
    llvm::copy_if(op.getResults(), std::back_inserter(used), [&](Value value) {
      return llvm::any_of(value.getUses(), isOutside);
    });
  stage.getBody()->getTerminator()->setOperands(used);

  OperationState state(stage.getLoc(), stage->getName(), {},
                       ValueRange(used).getTypes(), stage->getAttrs());
  state.addRegion();
  auto updated = cast<StageOp>(OpBuilder(stage).create(state));
  for (auto [value, result] : llvm::zip(used, updated.getResults()))
    value.replaceUsesWithIf(result, isOutside);
  updated.getRegion().takeBody(stage.getRegion());
  stage.erase();
  return updated;
}

Value lookIntoStage(Value value) {
  auto stage = value.getDefiningOp<StageOp>();
  return stage ? stage.getYielded()[cast<OpResult>(value).getResultNumber()]
               : value;
}

} // namespace mlac
