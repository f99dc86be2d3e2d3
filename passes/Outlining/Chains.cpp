// A chain is *open* while its ops can still move down the block: nothing else
// has used their results, and nothing has written memory. An op joins the open
// chains that feed it.

#include "passes/Outlining/Chains.h"

#include "dialect/MLA/MLA.h"
#include "passes/Outlining/Sink.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace mlac {

bool mayWrite(Operation *op) {
  auto effects = getEffectsRecursively(op);
  return !effects || llvm::any_of(*effects, [](auto &instance) {
    return isa<MemoryEffects::Write, MemoryEffects::Free>(instance.getEffect());
  });
}

bool isMlaOp(Operation *op) {
  return isa_and_present<mla::MLADialect>(op->getDialect());
}

/// `op`, and the ops that were sunk to it.
static Chain getWithSunkOps(Operation *op) {
  llvm::SetVector<Operation *> ops;
  ops.insert(op);
  for (size_t next = 0; next < ops.size(); ++next)
    for (Value operand : ops[next]->getOperands())
      if (Operation *source = operand.getDefiningOp(); source && sinks(source))
        ops.insert(source);
  return Chain(ops.getArrayRef());
}

namespace {

class ChainFinder {
public:
  void visit(Operation *op);
  std::vector<Chain> getChains(Block &block) const;

private:
  /// The uses, by `users` or in their regions, of open chains' results.
  SmallVector<OpOperand *> getOpenUses(ArrayRef<Operation *> users) const;
  void close(Operation *member);

  llvm::EquivalenceClasses<Operation *> chains;
  DenseSet<Operation *> open;
};

} // namespace

SmallVector<OpOperand *>
ChainFinder::getOpenUses(ArrayRef<Operation *> users) const {
  SmallVector<OpOperand *> uses;
  for (Operation *user : users)
    user->walk([&](Operation *nested) {
      for (OpOperand &use : nested->getOpOperands())
        if (open.contains(use.get().getDefiningOp()))
          uses.push_back(&use);
    });
  return uses;
}

void ChainFinder::close(Operation *member) {
  for (Operation *op : chains.members(member))
    open.erase(op);
}

void ChainFinder::visit(Operation *op) {
  // A store is alone in its program, since what a call writes may overlap
  // nothing that it reads.
  bool writes = mayWrite(op);
  if (writes)
    open.clear();

  Chain ops = getWithSunkOps(op);
  if (!isMlaOp(op)) {
    for (OpOperand *use : getOpenUses(ops))
      close(use->get().getDefiningOp());
    return;
  }

  for (OpOperand *use : getOpenUses(ops))
    chains.unionSets(op, use->get().getDefiningOp());
  for (Operation *member : ops)
    chains.unionSets(op, member);
  if (!writes)
    open.insert(op);
}

std::vector<Chain> ChainFinder::getChains(Block &block) const {
  llvm::MapVector<Operation *, Chain> byLeader;
  for (Operation &op : block)
    if (isMlaOp(&op) || sinks(&op))
      byLeader[chains.getLeaderValue(&op)].push_back(&op);
  auto found = byLeader.values();
  return {found.begin(), found.end()};
}

std::vector<Chain> findChains(Block &block) {
  ChainFinder finder;
  for (Operation &op : block)
    if (!sinks(&op))
      finder.visit(&op);
  return finder.getChains(block);
}

} // namespace mlac
