#include "passes/Tiling/Kernel.h"

#include "mlir/IR/Matchers.h"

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
  if (isa<MemRefType>(type))
    return addArgument(ofPlan);
  if (matchPattern(ofPlan, m_Constant()))
    return b.clone(*ofPlan.getDefiningOp())->getResult(0);
  if (type.isInteger(1))
    return b.equal(addArgument(host.select(ofPlan, host.index(1), 0)), 1);
  return b.convert(addArgument(host.toIndex(ofPlan)), type);
}

} // namespace mlac
