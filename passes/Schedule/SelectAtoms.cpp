#include "passes/Kernels.h"
#include "passes/Passes.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_SELECTATOMS
#include "passes/Passes.h.inc"

/// Why `atom` cannot run `op` on `warps` warps; empty if it can.
static std::string findObstacle(const MatrixAtom &atom, MmaOp op,
                                int64_t warps) {
  const MatrixAtom::Shape &shape = atom.getShape();
  Coord size = getShape(op);
  if (warps < atom.getWarps())
    return llvm::formatv("needs {0} warps", atom.getWarps());
  Coord unit = Coord::along(op.getA().resultAxis, shape.m, shape.nStep);
  if (size.row() % unit.row() != 0 || size.column() % unit.column() != 0 ||
      op.getReductionSize() % shape.k != 0)
    return llvm::formatv("needs multiples of {0}x{1}x{2}", unit.row(),
                         unit.column(), shape.k);
  if (shape.readsShared && !isa<SharedType>(op.getB().factor.getType()))
    return llvm::formatv("needs '{0}' in shared memory",
                         op.getSwapped() ? "lhs" : "rhs");
  if (!shape.readsAcrossRows && !op.getTransposed())
    return "needs 'rhs' transposed";
  for (Value factor : {op.getLhs(), op.getRhs()})
    if (!shape.takesResults && isa<TensorType>(factor.getType()) &&
        !getStagedOp<GatherOp>(factor) && !getStagedOp<DecodeOp>(factor))
      return "cannot take a computed tile from registers";
  return "";
}

static LogicalResult selectAtom(ContractOp contract, bool swapped,
                                const GpuTarget &gpu) {
  auto role = contract->getParentOfType<RoleOp>();
  if (!role)
    return contract.emitOpError("is in no role");
  Emitter b(contract.getLoc(), contract);
  auto op = MmaOp::create(b, b.getType<FutureType>(contract.getType()), "",
                          contract.getLhs(), contract.getRhs(),
                          contract.getAcc(), contract.getTransposed(), swapped);
  contract.replaceAllUsesWith(AwaitOp::create(b, op).getResult());
  contract.erase();

  Type element = op.getLhs().getType().getElementType();
  std::string obstacles =
      gpu.multiplies(element)
          ? ""
          : llvm::formatv("; no instruction takes {0}", element).str();
  for (const MatrixAtom *atom : gpu.getMatrixAtoms()) {
    if (!atom->getShape().takes(element))
      continue;
    std::string obstacle = findObstacle(*atom, op, role.getWarps());
    if (obstacle.empty()) {
      op.setAtom(atom->getName());
      return success();
    }
    obstacles += "; " + atom->getName().str() + " " + obstacle;
  }
  Coord size = getShape(op);
  return emitError(op.getLoc())
         << "the " << role.getWarps() << " warps of role '" << role.getName()
         << "' cannot multiply " << size.row() << "x" << size.column() << "x"
         << op.getReductionSize() << " on '" << gpu.getName() << "'"
         << obstacles;
}

static LogicalResult selectAtoms(KernelOp kernel, const GpuTarget &gpu) {
  DenseSet<Operation *> swapped;
  if (ScheduleAttr schedule = kernel.getScheduleAttr())
    for (StringRef pattern : schedule.getSwap()) {
      size_t before = swapped.size();
      for (StageOp stage : collect<StageOp>(kernel))
        if (stage.matches(pattern))
          swapped.insert_range(collect<ContractOp>(stage));
      if (swapped.size() == before)
        return emitError(kernel.getLoc()) << "the schedule swaps '" << pattern
                                          << "', which names no product";
    }
  for (ContractOp op : collect<ContractOp>(kernel))
    if (failed(selectAtom(op, swapped.contains(op), gpu)))
      return failure();

  for (CopyOp copy : collect<CopyOp>(kernel)) {
    if (!gpu.getLimits().hasAsyncCopy)
      return emitError(copy.getLoc())
             << "'" << gpu.getName() << "' cannot copy into shared memory "
             << "asynchronously; gather 'in registers'";
    if (copy.getBoxes() && !gpu.getTensorMaps())
      return emitError(copy.getLoc())
             << "'" << gpu.getName() << "' cannot copy 'in boxes'";
  }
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
