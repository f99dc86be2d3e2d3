// Hopper's and Ada's FP8 MMA accumulates in about 14 bits. Where that matters,
// a rare branch redoes the matmul in f32, and all that follows from it up to an
// `mla_tile.exact_if`.

#include "passes/Passes.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/Stages.h"
#include "passes/Support/Tiles.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_EXACTFALLBACK
#include "passes/Passes.h.inc"

/// Whether the instruction that `product` will get may accumulate in fewer bits
/// than f32.
static bool hasNarrowAccumulator(ContractOp product, const Target &target) {
  ScheduleAttr schedule =
      product->getParentOfType<KernelOp>().getScheduleAttr();
  bool isIssued = schedule && !schedule.getIssue().empty();
  auto isShort = [&](const MatrixAtom *atom) {
    const MatrixAtom::Shape &shape = atom->getShape();
    return shape.hasNarrowAccumulator && shape.isIssued == isIssued &&
           shape.takesOperands(getElementTypeOrSelf(product.getRhs()),
                               getElementTypeOrSelf(product.getLhs()));
  };
  return !product.getExact() && target.asGpu() &&
         llvm::any_of(target.asGpu()->getMatrixAtoms(), isShort);
}

namespace {

/// Copies the ops from a matmul to a tile, with an exact matmul.
class ExactCopy {
public:
  ExactCopy(Value tile, const Target &target) : target(target) { visit(tile); }

  bool isNeeded() const { return !ops.empty(); }
  Value emit(Emitter &b) const;

private:
  bool visit(Value tile);

  const Target &target;
  SetVector<Operation *> ops;
  DenseSet<Operation *> seen;
};

} // namespace

/// Whether `tile` depends on a matmul that accumulates in fewer bits than f32.
bool ExactCopy::visit(Value tile) {
  Operation *op = lookIntoStage(tile).getDefiningOp();
  if (!op || !getTileType(tile.getType()) || !seen.insert(op).second)
    return ops.contains(op);
  bool depends = false;
  if (auto product = dyn_cast<ContractOp>(op))
    depends = hasNarrowAccumulator(product, target);
  else if (!isa<scf::ForOp, scf::IfOp>(op))
    for (Value operand : op->getOperands())
      depends |= visit(operand);
  if (depends)
    ops.insert(op);
  return depends;
}

Value ExactCopy::emit(Emitter &b) const {
  IRMapping copies;
  for (Operation *op : ops) {
    for (Value operand : op->getOperands())
      if (Value copy = copies.lookupOrNull(lookIntoStage(operand)))
        copies.map(operand, copy);
    Operation *copy = b.clone(*op, copies);
    if (auto product = dyn_cast<ContractOp>(copy))
      product.setExact(true);
    // Skipping a map would keep all of the exact matmul in registers.
    if (auto map = dyn_cast<MapOp>(copy))
      map.setUnlessInRange(false);
  }
  return copies.lookup(ops.back()->getResult(0));
}

static void expand(ExactIfOp op, const Target &target) {
  Value rough = op.getTile(), result = rough;
  if (ExactCopy copy(rough, target); copy.isNeeded()) {
    Emitter b(op.getLoc(), op);
    auto redo = [&]() -> SmallVector<Value> {
      Value exact = copy.emit(b);
      if (!op.getRows())
        return {exact};
      return {emitMap(
          b, getShape(exact), {.tiles = {exact, rough}, .rows = {op.getRows()}},
          [&](MapScalars in) { return b.select(in[2], in[0], in[1]); })};
    };
    result = b.choose(op.getCondition(), redo, rough).front();
  }
  op.replaceAllUsesWith(result);
  op.erase();
}

namespace {

struct ExactFallbackPass : impl::ExactFallbackBase<ExactFallbackPass> {
  void transform() override {
    for (ExactIfOp op : collect<ExactIfOp>(getOperation())) {
      const Target *target = getTarget(op);
      if (!target)
        return signalPassFailure();
      expand(op, *target);
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace mlac
