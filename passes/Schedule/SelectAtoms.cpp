// Picks an atom, which is one MMA instruction, for each contraction.

#include "passes/Passes.h"
#include "passes/Support/Diagnostics.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/Stages.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_SELECTATOMS
#include "passes/Passes.h.inc"

/// Whether a tile in registers comes from memory, so can have any layout.
static bool isLoaded(Value tile) {
  if (auto encode = getStagedOp<EncodeOp>(tile))
    tile = encode.getTile();
  auto stage = tile.getDefiningOp<StageOp>();
  return getStagedOp<GatherOp>(tile) || getStagedOp<DecodeOp>(tile) ||
         (stage && stage.matches(stage::kPrologue));
}

/// Why `shape` cannot take `side` as its A or B; empty if it can.
static std::string findObstacle(const MatrixAtom::Shape &shape, Side side,
                                bool isA) {
  StringRef name = side.resultAxis == 0 ? "lhs" : "rhs";
  bool isShared = isa<SharedType>(side.factor.getType());
  if (shape.readsShared && !isShared && (!isA || shape.isIssued))
    return llvm::formatv("needs '{0}' in shared memory", name);
  if (side.reductionAxis == 0 &&
      (isPair(side.getElement()) ||
       !(isA && shape.loadsA ? shape.transposesA : shape.readsAcrossRows)))
    return "needs 'rhs' transposed";
  if (!shape.takesResults && !isShared && !isLoaded(side.factor))
    return "cannot take a computed tile from registers";
  if (!side.scales)
    return shape.scaling && shape.isIssued ? "needs scales" : "";

  Coord block = side.getUnit(side.scales);
  if (!shape.scaling ||
      !shape.scaling->takes(getElementTypeOrSelf(side.scales)) ||
      block[side.reductionAxis] != shape.scaling->group)
    return llvm::formatv("cannot apply the scales of '{0}'", name);
  Coord size = getShape(side.scales), unit = TensorMemory::kScaleBlock;
  if (shape.isIssued && (!isa<SharedType>(side.scales.getType()) ||
                         block.row() != 1 || size / unit * unit != size))
    return llvm::formatv("needs scales in shared memory, in blocks of {0}x{1}",
                         unit.row(), unit.column());
  return "";
}

/// The same for a whole MMA in `role`.
static std::string findObstacle(const MatrixAtom &atom, const Product &product,
                                RoleOp role) {
  const MatrixAtom::Shape &shape = atom.getShape();
  int64_t warps = shape.isIssued ? 1 : atom.getWarps();
  if (int64_t(role.getWarps()) < warps || role.getFirstWarp() % warps != 0)
    return llvm::formatv("needs {0} warps, after a multiple of {0} others",
                         warps);
  Coord unit = Coord::along(product.a.resultAxis, shape.m, shape.nStep);
  if (product.size / unit * unit != product.size ||
      product.depth % shape.k != 0)
    return llvm::formatv("needs multiples of {0}x{1}x{2}", unit.row(),
                         unit.column(), shape.k);
  std::string obstacle = findObstacle(shape, product.b, /*isA=*/false);
  return obstacle.empty() ? findObstacle(shape, product.a, /*isA=*/true)
                          : obstacle;
}

/// The first atom that can run `op`. If there is none, it reports why.
static const MatrixAtom *findAtom(Operation *op, const Product &product,
                                  const GpuTarget &gpu, bool isExact = false) {
  auto role = op->getParentOfType<RoleOp>();
  if (!role) {
    op->emitOpError("is in no role");
    return nullptr;
  }
  std::string obstacles;
  for (const MatrixAtom *atom : gpu.getMatrixAtoms()) {
    const MatrixAtom::Shape &shape = atom->getShape();
    if (shape.isIssued != isa<IssueOp>(op) ||
        (isExact ? shape.hasNarrowAccumulator : shape.widens) ||
        !shape.takesOperands(product.a.getElement(), product.b.getElement()))
      continue;
    std::string obstacle = findObstacle(*atom, product, role);
    if (obstacle.empty())
      return atom;
    obstacles += "; " + atom->getName().str() + " " + obstacle;
  }
  if (obstacles.empty())
    obstacles =
        llvm::formatv("; no instruction takes {0}", product.a.getElement());
  emitScheduleError(op) << "the " << role.getWarps() << " warps of role '"
                        << role.getName() << "' cannot multiply "
                        << product.size.row() << "x" << product.size.column()
                        << "x" << product.depth << " on '" << gpu.getName()
                        << "'" << obstacles;
  return nullptr;
}

static LogicalResult selectAtom(ContractOp contract, bool swapped,
                                const GpuTarget &gpu) {
  if (!contract->getParentOfType<RoleOp>())
    return contract.emitOpError("is in no role");
  Emitter b(contract.getLoc(), contract);
  auto op = MmaOp::create(b, b.getType<FutureType>(contract.getType()), "",
                          contract.getLhs(), contract.getRhs(),
                          contract.getAcc(), contract.getTransposed(), swapped,
                          contract.getLhsScales(), contract.getRhsScales());
  contract.replaceAllUsesWith(AwaitOp::create(b, op).getResult());
  const MatrixAtom *atom =
      findAtom(op, op.describe(), gpu, contract.getExact());
  contract.erase();
  if (atom)
    op.setAtom(atom->getName());
  return success(atom != nullptr);
}

/// The choice is recorded on the ring, whose layout it decides.
static LogicalResult selectAtom(IssueOp op, bool swapped,
                                const GpuTarget &gpu) {
  RingOp ring = getTensorRing(op.getSlot());
  if (!ring.getAtom())
    ring.setSwapped(swapped);
  const MatrixAtom *atom = findAtom(op, op.describe(), gpu);
  if (!atom)
    return failure();
  if (ring.getSwapped() != swapped ||
      ring.getAtom().value_or(atom->getName()) != atom->getName())
    return emitScheduleError(op)
           << "the products that add up to '" << ring.getName()
           << "' must be alike, and all or none swapped";
  ring.setAtom(atom->getName());
  return success();
}

/// An exact MMA that repeats another must have its layout, unless a channel
/// changes that for a stage which needs whole rows.
static void swapRepeats(KernelOp kernel, DenseSet<Operation *> &swapped) {
  auto getSource = [](Value factor) -> Value {
    auto slot = factor.getDefiningOp<SlotOp>();
    return slot ? Value(slot.getRing()) : factor;
  };
  // By the operands of each swapped MMA, whether its result goes to a channel.
  DenseMap<std::pair<Value, Value>, bool> isSent;
  for (ContractOp op : collect<ContractOp>(kernel)) {
    std::pair factors(getSource(op.getLhs()), getSource(op.getRhs()));
    if (swapped.contains(op))
      isSent[factors] = llvm::any_of(op->getUsers(), llvm::IsaPred<WriteOp>);
    else if (op.getExact() && isSent.contains(factors) &&
             !(isSent[factors] && holds<ReduceOp>(op->getParentOp())))
      swapped.insert(op);
  }
}

static LogicalResult selectAtoms(KernelOp kernel, const GpuTarget &gpu) {
  DenseSet<Operation *> swapped;
  if (ScheduleAttr schedule = kernel.getScheduleAttr())
    for (StringRef pattern : schedule.getSwap()) {
      SmallVector<Operation *> products;
      bool isAbsent = false;
      for (StageOp stage : findStages(kernel, pattern)) {
        isAbsent |= isIdle(stage);
        llvm::append_range(products, collect<ContractOp>(stage));
        llvm::append_range(products, collect<IssueOp>(stage));
      }
      if (products.empty() && !isAbsent)
        return emitScheduleError(kernel) << "the schedule swaps '" << pattern
                                         << "', which names no product";
      swapped.insert_range(products);
    }
  swapRepeats(kernel, swapped);
  for (ContractOp op : collect<ContractOp>(kernel))
    if (failed(selectAtom(op, swapped.contains(op), gpu)))
      return failure();
  for (IssueOp op : collect<IssueOp>(kernel))
    if (failed(selectAtom(op, swapped.contains(op), gpu)))
      return failure();

  for (CopyOp copy : collect<CopyOp>(kernel)) {
    if (!gpu.getLimits().hasAsyncCopy)
      return emitScheduleError(copy)
             << "'" << gpu.getName() << "' cannot copy into shared memory "
             << "asynchronously; gather 'in registers'";
    if (copy.getBoxes() && !gpu.getTensorMaps())
      return emitScheduleError(copy)
             << "'" << gpu.getName() << "' cannot copy 'in boxes'";
  }
  return success();
}

namespace {

struct SelectAtomsPass : impl::SelectAtomsBase<SelectAtomsPass> {
  void transform() override {
    if (failed(forEachGpuKernel(getOperation(), selectAtoms)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
