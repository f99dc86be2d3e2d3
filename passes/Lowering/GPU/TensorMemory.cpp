// Issuing MMAs to tensor memory, and reading and scaling their results.

#include "passes/Lowering/GPU/Thread.h"
#include "passes/Support/TensorSlot.h"

#include <numeric>

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

static TensorSlot describe(Value slot, const Thread &thread) {
  return *TensorSlot::of(getTensorRing(slot), thread.gpu);
}

namespace {

/// An issued instruction's A or B.
class Input {
public:
  /// Copies any scales to the columns from `nextColumn` on, and advances that.
  Input(Emitter &b, const TensorMemory &memory, Side side,
        MmaOperandFn getFactor, int64_t &nextColumn)
      : side(side), slot(std::get<Slot>(getFactor(side.factor))),
        firstColumn(nextColumn) {
    if (!side.scales)
      return;
    Slot scales = std::get<Slot>(getFactor(side.scales));
    for (int64_t byte = 0; byte < scales.type.getBytes();
         byte += kBlock.row() * kBlock.column(), nextColumn += kBlock.column())
      memory.copyScales(b, nextColumn, b.advance(scales.address, byte));
  }

  SharedFragment get(int64_t outer, int64_t k) const {
    Coord origin = Coord::along(side.reductionAxis, k, outer);
    SharedFragment fragment{slot.address, slot.getLayout(),
                            origin / side.getUnit(side.factor),
                            side.reductionAxis};
    if (side.scales) {
      Coord scale = origin / side.getUnit(side.scales), block = scale / kBlock;
      int64_t blocksPerPanel = getShape(side.scales).row() / kBlock.row();
      fragment.scaleColumn =
          firstColumn +
          (block.column() * blocksPerPanel + block.row()) * kBlock.column();
      fragment.scaleByte = scale.column() % kBlock.column();
    }
    return fragment;
  }

private:
  static constexpr Coord kBlock = TensorMemory::kScaleBlock;

  Side side;
  Slot slot;
  int64_t firstColumn;
};

/// What a thread moves at once.
struct Piece {
  Value column;
  int64_t width;
  SmallVector<Coord> elements;
};

} // namespace

void emitIssue(Emitter &b, const Thread &thread, IssueOp op,
               MmaOperandFn getFactor, Value column) {
  TensorSlot slot = describe(op.getSlot(), thread);
  const MatrixAtom::Shape &shape = slot.atom.getShape();
  Product product = op.describe();
  b.when(thread.gpu.elect(b), [&] {
    const TensorMemory &memory = *thread.gpu.getTensorMemory();
    int64_t nextColumn = TensorMemory::kColumns - TensorMemory::kScaleColumns;
    Input as(b, memory, product.a, getFactor, nextColumn);
    Input bs(b, memory, product.b, getFactor, nextColumn);
    for (int64_t m = 0; m < slot.m; m += shape.m)
      for (int64_t n = 0; n < slot.n; n += shape.maxN) {
        SmallVector<std::pair<Fragment, Fragment>, 0> steps;
        for (int64_t k = 0; k < product.depth; k += shape.k)
          steps.emplace_back(as.get(m, k), bs.get(n, k));
        slot.atom.issue(
            b, product.a.getElement(), std::min(shape.maxN, slot.n - n), steps,
            b.add(column, slot.getColumn(m, n)), op.getAccumulates());
      }
  });
}

/// Covers a thread's elements of the slot at `column`.
static SmallVector<Piece> cutIntoPieces(Emitter &b, const Thread &thread,
                                        const TensorSlot &slot,
                                        const ThreadLayout &layout,
                                        Value column) {
  constexpr int64_t kWidest = 64;
  int64_t height = slot.atom.getShape().m, width = std::gcd(slot.n, kWidest);
  SmallVector<int64_t> downs = getSpareWarps(slot.atom, layout, slot.mAxis),
                       acrosses =
                           getSpareWarps(slot.atom, layout, 1 - slot.mAxis);
  for (int64_t image : acrosses)
    width = std::gcd(width, image);
  Value blocks = b.div(applyLinearMap(b, thread.warp, downs), height);
  column = b.add(
      b.add(b.mul(blocks, slot.n), applyLinearMap(b, thread.warp, acrosses)),
      column);

  SmallVector<Piece> pieces;
  for (int64_t m = 0; m < slot.m; m += height)
    for (int64_t n = 0; n < slot.n; n += width) {
      if (m & layout.getThreadMask(slot.mAxis) ||
          n & layout.getThreadMask(1 - slot.mAxis))
        continue;
      auto place = [&](Coord element) {
        return Coord::along(slot.mAxis, m + element.row(),
                            n + element.column());
      };
      pieces.push_back({b.add(column, slot.getColumn(m, n)), width,
                        llvm::map_to_vector(
                            slot.atom.getAccumulatorElements(width), place)});
    }
  return pieces;
}

void emitRead(Emitter &b, const Thread &thread, ReadOp op, Value column,
              Registers &tile) {
  const TensorMemory &memory = *thread.gpu.getTensorMemory();
  TensorSlot slot = describe(op.getSlot(), thread);
  for (const Piece &piece : cutIntoPieces(b, thread, slot, tile.layout, column))
    for (auto [element, value] :
         llvm::zip(piece.elements,
                   memory.load(b, slot.atom, piece.column, piece.width)))
      tile[element] = value;
  memory.awaitLoads(b);
}

void emitRescale(Emitter &b, const Thread &thread, RescaleOp op, Value column,
                 const Registers &factors) {
  const TensorMemory &memory = *thread.gpu.getTensorMemory();
  TensorSlot slot = describe(op.getSlot(), thread);
  ThreadLayout layout = op.getThreadsAttr().getLayout();
  Value isIdle = b.constant(b.getI1Type(), 1);
  for (Value factor : factors.values)
    isIdle = b.bitAnd(b.equal(factor, 1), isIdle);
  // Of warps that have the same elements, only one may scale them.
  int64_t copies = layout.getReplicaMask() & -thread.gpu.getLimits().warpSize;
  Value isNeeded = b.equal(thread.gpu.voteAll(b, isIdle), 0);
  b.when(b.bitAnd(isNeeded, thread.isFirst(b, copies)), [&] {
    for (const Piece &piece : cutIntoPieces(b, thread, slot, layout, column)) {
      SmallVector<Value> values =
          memory.load(b, slot.atom, piece.column, piece.width);
      memory.awaitLoads(b);
      for (auto [element, value] : llvm::zip(piece.elements, values))
        value = b.mul(value, factors[element.row()]);
      memory.store(b, slot.atom, piece.column, values);
    }
    memory.awaitStores(b);
  });
}

} // namespace mlac
