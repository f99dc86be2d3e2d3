#include "lib/Instrument/LockStep.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"

using namespace llvm;

namespace mlac::sim {
namespace {

/// Moves the blocks of `loop`, or all if it is null, to the function's end.
/// Reverse post-order alone may put a loop's exit before a part of its body.
void appendBlocks(ArrayRef<BasicBlock *> order, const LoopInfo &loops,
                  const Loop *loop) {
  for (BasicBlock *block : order) {
    const Loop *owner = loops.getLoopFor(block);
    if (owner == loop)
      block->getParent()->splice(block->getParent()->end(), block->getParent(),
                                 block->getIterator());
    else if (loops.isLoopHeader(block) && owner->getParentLoop() == loop)
      appendBlocks(order, loops, owner);
  }
}

} // namespace

SmallVector<Instruction *> orderBlocks(Function &function) {
  EliminateUnreachableBlocks(function);
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  // This leaves each loop with a single latch.
  for (Loop *loop : SmallVector<Loop *>(loops.begin(), loops.end()))
    simplifyLoop(loop, &dominators, &loops, nullptr, nullptr, nullptr,
                 /*PreserveLCSSA=*/false);
  appendBlocks(to_vector(ReversePostOrderTraversal<Function *>(&function)),
               loops, nullptr);

  SmallVector<Instruction *> branches;
  for (const Loop *loop : loops.getLoopsInPreorder())
    branches.push_back(loop->getLoopLatch()->getTerminator());
  return branches;
}

} // namespace mlac::sim
