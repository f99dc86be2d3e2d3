#include "passes/Kernels.h"
#include "passes/Passes.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_SELECTATOMS
#include "passes/Passes.h.inc"

/// Why `atom` cannot run `op` on `warps` warps; empty if it can.
static std::string findObstacle(const MatrixAtom &atom, ContractOp op,
                                int64_t warps) {
  const MatrixAtom::Shape &shape = atom.getShape();
  Coord size = getShape(op);
  if (!atom.supports(op.getLhs().getType().getElementType()))
    return "takes other element types";
  if (warps < atom.getWarps())
    return llvm::formatv("needs {0} warps", atom.getWarps());
  if (size.row() % shape.m != 0 || size.column() % shape.nStep != 0 ||
      op.getReductionSize() % shape.k != 0)
    return llvm::formatv("needs multiples of {0}x{1}x{2}", shape.m, shape.nStep,
                         shape.k);
  if (!isa<SharedType>(op.getRhs().getType()))
    return "needs 'rhs' in shared memory";
  return "";
}

static LogicalResult selectAtom(ContractOp op, const GpuTarget &gpu) {
  auto role = op->getParentOfType<RoleOp>();
  if (!role)
    return op.emitOpError("is in no role");

  std::string obstacles;
  for (const MatrixAtom *atom : gpu.getMatrixAtoms()) {
    std::string obstacle = findObstacle(*atom, op, role.getWarps());
    if (!obstacle.empty()) {
      obstacles += "; " + atom->getName().str() + " " + obstacle;
      continue;
    }
    Emitter b(op.getLoc(), op);
    Value future =
        MmaOp::create(b, b.getType<FutureType>(op.getType()), atom->getName(),
                      op.getLhs(), op.getRhs(), op.getAcc(), op.getTransposed());
    op.replaceAllUsesWith(AwaitOp::create(b, future).getResult());
    op.erase();
    return success();
  }
  Coord size = getShape(op);
  return emitError(op.getLoc())
         << "the " << role.getWarps() << " warps of role '" << role.getName()
         << "' cannot multiply " << size.row() << "x" << size.column() << "x"
         << op.getReductionSize() << " on '" << gpu.getName() << "'"
         << obstacles;
}

static LogicalResult selectAtoms(KernelOp kernel, const GpuTarget &gpu) {
  for (ContractOp op : collect<ContractOp>(kernel))
    if (failed(selectAtom(op, gpu)))
      return failure();
  return success();
}

namespace {

struct SelectAtomsPass : impl::SelectAtomsBase<SelectAtomsPass> {
  void runOnOperation() override {
    if (failed(forEachGpuKernel(getOperation(), selectAtoms)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
