// Moving tiles between registers and shared memory: by instructions such as
// `ldmatrix` where the layout suits one, and otherwise as the widest vectors
// that both layouts allow.

#include "passes/Lowering/GPU/Thread.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace mlac {
namespace {

/// How to move a tile as groups of matrices, one instruction for each.
struct MatrixPlan {
  const MatrixMove *move;
  /// Where a group's matrices are, from its first.
  SmallVector<Coord, 4> matrices{{0, 0}};
  /// Where the groups are.
  SmallVector<Coord> groups;
  /// Which element's address each thread supplies.
  ThreadLayout addresses;
};

/// How to move a tile as vectors.
struct VectorMove {
  int axis;
  int64_t length;
};

} // namespace

static bool canMove(const MatrixMove &move, const Registers &tile, Slot slot) {
  return slot.type.getElementBytes() == move.elementBytes &&
         slot.getLayout().getRun(1) >= move.addressedRun &&
         tile.layout.getLanes().take_front(move.lanes.size()) ==
             ArrayRef(move.lanes) &&
         tile.layout.getRun(tile.shape, 0) >= move.held.row() &&
         tile.layout.getRun(tile.shape, 1) >= move.held.column();
}

/// A lane's elements of the matrices of `group`, in the instruction's order.
static SmallVector<Coord> listElements(const MatrixPlan &plan, Coord group) {
  int axis = plan.move->runAxis;
  SmallVector<Coord> elements;
  for (Coord matrix : plan.matrices)
    for (int64_t slow : llvm::seq(plan.move->held[1 - axis]))
      for (int64_t fast : llvm::seq(plan.move->held[axis]))
        elements.push_back(group + matrix + Coord::along(axis, fast, slow));
  return elements;
}

static std::optional<MatrixPlan> planMatrixMove(const GpuTarget &gpu,
                                                const Registers &tile,
                                                Slot slot, bool isStore) {
  const MatrixMove *move =
      llvm::find_if(gpu.getMatrixMoves(), [&](const MatrixMove &candidate) {
        return (!isStore || candidate.canStore) &&
               canMove(candidate, tile, slot);
      });
  if (move == gpu.getMatrixMoves().end())
    return std::nullopt;

  // Lanes that one matrix's addresses leave over address further matrices.
  const ThreadLayout &layout = tile.layout;
  MatrixPlan plan{move};
  SmallVector<Coord> lanes = move->addressLanes;
  Coord inGroup(move->size.row() - 1, move->size.column() - 1);
  for (int64_t step = 1; step < *llvm::max_element(tile.shape); step *= 2)
    for (int axis : {0, 1}) {
      if (lanes.size() == move->lanes.size() ||
          ((layout.getThreadMask(axis) | inGroup[axis]) & step) ||
          tile.shape[axis] % (2 * step) != 0)
        continue;
      lanes.push_back(Coord::along(axis, step));
      inGroup[axis] |= step;
      for (Coord matrix : SmallVector<Coord, 4>(plan.matrices))
        plan.matrices.push_back(matrix + lanes.back());
    }
  lanes.resize(move->lanes.size());
  llvm::append_range(lanes, layout.getLanes().drop_front(lanes.size()));
  plan.addresses = {lanes, layout.getWarps()};
  plan.groups = llvm::filter_to_vector(tile.getElements(), [&](Coord element) {
    return !(element.row() & inGroup.row()) &&
           !(element.column() & inGroup.column());
  });
  return plan;
}

static VectorMove planVectorMove(const Registers &tile, Slot slot) {
  int axis = slot.type.getRank() - 1;
  return {axis,
          std::min({tile.layout.getRun(tile.shape, axis),
                    slot.getLayout().getRun(axis),
                    SharedLayout::kChunkBytes / slot.type.getElementBytes()})};
}

void emitRead(Emitter &b, const Thread &thread, Slot slot, Coord origin,
              Registers &tile) {
  Type element = slot.type.getElementType();
  if (auto plan = planMatrixMove(thread.gpu, tile, slot, /*isStore=*/false)) {
    SlotAddresses addresses(b, thread, slot, plan->addresses);
    for (Coord group : plan->groups) {
      SmallVector<Value> values = thread.gpu.loadMatrices(
          b, *plan->move, getRegisterType(element), addresses[origin + group],
          plan->matrices.size());
      for (auto [place, value] : llvm::zip(listElements(*plan, group), values))
        tile[place] = value;
    }
    return;
  }
  auto [axis, length] = planVectorMove(tile, slot);
  SlotAddresses addresses(b, thread, slot, tile.layout);
  for (Coord first : tile.getRunStarts(axis, length))
    tile.setRun(
        first, axis,
        unpackRun(b, loadRun(b, addresses[origin + first], element, length),
                  element));
}

static void writeCopy(Emitter &b, const Thread &thread, const Registers &tile,
                      Slot slot) {
  if (auto plan = planMatrixMove(thread.gpu, tile, slot, /*isStore=*/true)) {
    SlotAddresses addresses(b, thread, slot, plan->addresses);
    for (Coord group : plan->groups) {
      SmallVector<Value> values = llvm::map_to_vector(
          listElements(*plan, group), [&](Coord place) { return tile[place]; });
      thread.gpu.storeMatrices(b, *plan->move, addresses[group], values);
    }
    return;
  }
  auto [axis, length] = planVectorMove(tile, slot);
  SlotAddresses addresses(b, thread, slot, tile.layout);
  for (Coord first : tile.getRunStarts(axis, length)) {
    Value run = b.pack(tile.getRun(first, axis, length));
    LLVM::StoreOp::create(b, run, addresses[first],
                          length * slot.type.getElementBytes());
  }
}

void emitWrite(Emitter &b, const Thread &thread, const Registers &tile,
               Slot slot) {
  // Of warps that hold copies, one writes. Lanes that do all write, since the
  // hardware merges them.
  int64_t warpCopies =
      tile.layout.getReplicaMask() & -thread.gpu.getLimits().warpSize;
  b.when(thread.isFirst(b, warpCopies),
         [&] { writeCopy(b, thread, tile, slot); });
}

void emitSharedWrite(Emitter &b, const Thread &thread, const Registers &tile,
                     Slot slot, Value barrier) {
  VectorMove move = planVectorMove(tile, slot);
  // The barriers count bytes, so each is sent just once.
  b.when(thread.isFirst(b, tile.layout.getReplicaMask()), [&] {
    SlotAddresses addresses(b, thread, slot, tile.layout);
    for (Coord first : tile.getRunStarts(move.axis, move.length)) {
      SmallVector<Value> words =
          b.toWords(tile.getRun(first, move.axis, move.length));
      Value address = addresses[first];
      LLVM::StoreOp::create(b, b.pack(words), address, 4 * words.size());
      for (int64_t other : llvm::seq<int64_t>(1, thread.blocks))
        thread.gpu.getClusters()->send(b, b.bitXor(thread.rank, other), address,
                                       words, barrier);
    }
  });
}

} // namespace mlac
