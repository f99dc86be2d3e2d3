#include "passes/Lowering/GPU/ExactBranches.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/Support/Kernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

static bool isRare(scf::IfOp branch) {
  return !branch.thenBlock()->getOps<MmaOp>().empty();
}

SmallVector<Block *> findExactBranches(RoleOp role) {
  return llvm::map_to_vector(
      llvm::filter_to_vector(collect<scf::IfOp>(role), isRare),
      [](scf::IfOp branch) { return branch.thenBlock(); });
}

/// A value from outside `loop` that `condition` implies, or null.
static Value findInvariant(Value condition, scf::ForOp loop) {
  if (loop.isDefinedOutsideOfLoop(condition))
    return condition;
  if (auto both = condition.getDefiningOp<arith::AndIOp>())
    for (Value part : both->getOperands())
      if (Value invariant = findInvariant(part, loop))
        return invariant;
  return nullptr;
}

/// Returns the copy of `loop` that runs unless `condition` holds.
static scf::ForOp unswitch(scf::ForOp loop, Value condition) {
  Emitter b(loop.getLoc(), loop);
  auto choice = scf::IfOp::create(b, loop.getResultTypes(), condition,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  loop.replaceAllUsesWith(choice);
  b.setInsertionPointToEnd(choice.elseBlock());
  auto copy = cast<scf::ForOp>(b.clone(*loop));
  scf::YieldOp::create(b, copy.getResults());
  b.setInsertionPointToEnd(choice.thenBlock());
  loop->moveBefore(scf::YieldOp::create(b, loop.getResults()));
  return copy;
}

static void takeElse(scf::IfOp branch) {
  IRRewriter rewriter(branch);
  if (!branch.elseBlock())
    return rewriter.eraseOp(branch);
  scf::YieldOp yield = branch.elseYield();
  rewriter.inlineBlockBefore(branch.elseBlock(), branch);
  rewriter.replaceOp(branch, yield.getResults());
  rewriter.eraseOp(yield);
}

/// The loop-invariant condition that `loop`'s first fallback needs, or null.
static Value findGuard(scf::ForOp loop) {
  for (scf::IfOp branch : loop.getOps<scf::IfOp>())
    if (isRare(branch))
      return findInvariant(branch.getCondition(), loop);
  return nullptr;
}

void unswitchExactBranches(KernelOp kernel) {
  for (scf::ForOp loop : collect<scf::ForOp>(kernel)) {
    Value guard = findGuard(loop);
    if (!guard)
      continue;
    scf::ForOp copy = unswitch(loop, guard);
    for (scf::IfOp branch : llvm::to_vector(copy.getOps<scf::IfOp>()))
      if (isRare(branch) && findInvariant(branch.getCondition(), copy) == guard)
        takeElse(branch);
  }
}

void computeEagerly(Block *block) {
  for (Operation &op : llvm::make_early_inc_range(*block)) {
    if (!isa<arith::ArithDialect, math::MathDialect>(op.getDialect()))
      continue;
    Operation *last = nullptr;
    for (Value operand : op.getOperands())
      if (Operation *source = operand.getDefiningOp();
          source && source->getBlock() == block &&
          (!last || last->isBeforeInBlock(source)))
        last = source;
    if (last)
      op.moveAfter(last);
    else
      op.moveBefore(&block->front());
  }
}

} // namespace mlac
