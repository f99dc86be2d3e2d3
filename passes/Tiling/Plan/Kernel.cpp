#include "passes/Tiling/Plan/Kernel.h"

#include "mlir/IR/Matchers.h"
#include "passes/Support/Kernels.h"

using namespace mlir;

namespace mlac {

Value Kernel::addArgument(Value ofPlan) {
  unsigned index = llvm::find(passed, ofPlan) - passed.begin();
  if (index == passed.size()) {
    passed.push_back(ofPlan);
    (void)op.insertArgument(index, ofPlan.getType(), {}, op.getLoc());
  }
  return op.getArgument(index);
}

Value Kernel::getPassed(Value own) {
  auto argument = dyn_cast<BlockArgument>(own);
  return argument && argument.getOwner() == op.getBody()
             ? passed[argument.getArgNumber()]
             : nullptr;
}

Value Kernel::receive(Value ofPlan) {
  if (!ofPlan)
    return nullptr;
  Type type = ofPlan.getType();
  if (isa<MemRefType, tile::WorkType>(type))
    return addArgument(ofPlan);
  if (matchPattern(ofPlan, m_Constant()))
    return b.clone(*ofPlan.getDefiningOp())->getResult(0);
  if (type.isInteger(1))
    return b.equal(addArgument(host.select(ofPlan, host.index(1), 0)), 1);
  return b.convert(addArgument(host.toIndex(ofPlan)), type);
}

/// Each parameter costs the host time in every call.
SmallVector<Value> Kernel::finish() {
  eraseDeadOps(op);
  llvm::BitVector unused;
  SmallVector<Value> used;
  for (auto [own, argument] : llvm::zip(op.getArguments(), passed)) {
    unused.push_back(own.use_empty());
    if (!own.use_empty())
      used.push_back(argument);
  }
  (void)op.eraseArguments(unused);
  return used;
}

} // namespace mlac
