#include "passes/Tiling/Plan/Kernel.h"

#include "mlir/IR/Matchers.h"
#include "passes/Support/Kernels.h"
#include "llvm/Support/FormatVariadic.h"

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

/// Kernels are in the order of their launches.
static Block::iterator findPlace(Emitter &host, ModuleOp kernels) {
  for (Operation &op : llvm::make_range(host.getInsertionPoint(),
                                        host.getInsertionBlock()->end()))
    for (tile::LaunchOp next : collect<tile::LaunchOp>(&op))
      if (Operation *kernel =
              kernels.lookupSymbol(next.getKernel().getLeafReference()))
        return kernel->getIterator();
  return kernels.getBody()->end();
}

void launchKernel(Emitter &host, StringRef function, ModuleOp kernels,
                  const Twine &label, tile::ScheduleAttr schedule, Value blocks,
                  function_ref<void(Kernel &)> emitBody) {
  if (matchPattern(blocks, m_Zero()))
    return;
  // Profilers show this name, and assemblers take only an identifier.
  std::string name = llvm::formatv("mlac_{0}_{1}", function,
                                   kernels.getBody()->getOperations().size());
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  Emitter outer(host.getLoc(), kernels.getBody(), findPlace(host, kernels));
  auto op = tile::KernelOp::create(outer, name, TypeRange(), schedule);
  op->setAttr(tile::TileDialect::kPresetAttr, host.getStringAttr(label));

  Kernel kernel(op, host);
  emitBody(kernel);
  simplify(op);
  tile::LaunchOp::create(
      host,
      SymbolRefAttr::get(kernels.getSymNameAttr(),
                         FlatSymbolRefAttr::get(op.getSymNameAttr())),
      blocks, kernel.finish());
}

} // namespace mlac
