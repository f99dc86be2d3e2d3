#include "passes/Lowering/GPU/ProxyFences.h"

#include "passes/Lowering/GPU/Boxes.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// Allocation may put one ring inside another.
static bool overlap(RingOp a, RingOp b) {
  auto startsBeforeEndOf = [](RingOp first, RingOp second) {
    return first.getOffset().value_or(0) <
           second.getOffset().value_or(0) + second.getType().getBytes();
  };
  return !a.getInTensorMemory() && !b.getInTensorMemory() &&
         startsBeforeEndOf(a, b) && startsBeforeEndOf(b, a);
}

/// Whether `op` loads `slot` into registers.
static bool loads(Operation *op, Value slot, const GpuTarget &gpu) {
  auto product = dyn_cast<MmaOp>(op);
  const MatrixAtom *atom =
      product ? gpu.findMatrixAtom(product.getAtom()) : nullptr;
  if (!atom)
    return isa<ReadOp, TranscodeOp>(op);
  const MatrixAtom::Shape &shape = atom->getShape();
  return !shape.readsShared ||
         (shape.loadsA && slot == product.describe().a.factor);
}

/// As late as it can be, when the loads have mostly finished, but still in a
/// branch that `load` is in: that may be rare.
static Operation *findFencePlace(Operation *load) {
  Operation *next = load->getNextNode();
  while (next->getNextNode() && !holds<CommitOp, ReleaseOp>(next))
    next = next->getNextNode();
  return next;
}

void fenceLoadsBeforeTma(KernelOp kernel, const GpuTarget &gpu) {
  SetVector<RingOp> boxed;
  for (CopyOp copy : collect<CopyOp>(kernel))
    if (auto slot = copy.getSlot().getDefiningOp<SlotOp>();
        slot && usesTma(copy))
      boxed.insert(slot.getRingOp());

  // A store needs no fence of its own: one follows it or its reader's load.
  SetVector<Operation *> places;
  for (SlotOp slot : collect<SlotOp>(kernel))
    if (llvm::any_of(boxed, [&](RingOp ring) {
          return overlap(ring, slot.getRingOp());
        }))
      for (Operation *user : slot->getUsers())
        if (loads(user, slot, gpu))
          places.insert(findFencePlace(user));
  for (Operation *place : places) {
    Emitter b(place->getLoc(), place);
    gpu.fenceAsyncProxy(b);
  }
}

} // namespace mlac
