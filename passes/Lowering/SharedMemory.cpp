// Moving tiles between registers and shared memory: as 8x8 matrices where the
// layout is a matrix instruction's, and otherwise as the widest vectors that
// both layouts allow.

#include "passes/Lowering/Thread.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace mlac {
namespace {

/// How to move a tile as groups of up to four matrices.
struct MatrixMove {
  /// Whether a word's two elements are in one column.
  bool transposed;
  /// Where a group's matrices are, from its first.
  SmallVector<Coord, 4> matrices{{0, 0}};
  /// Where the groups are.
  SmallVector<Coord> groups;
  /// Which row's address each thread supplies.
  ThreadLayout addresses;

  int getPairAxis() const { return transposed ? 0 : 1; }
};

/// How to move a tile as vectors.
struct VectorMove {
  int axis;
  int64_t length;
};

} // namespace

static std::optional<MatrixMove>
planMatrixMove(const GpuTarget &gpu, const Registers &tile, Slot slot) {
  constexpr int64_t kSide = 8, kMaxMatrices = 4;
  const ThreadLayout &layout = tile.layout;
  ArrayRef<Coord> lanes = gpu.getMatrixMoveLanes();
  MatrixMove move{layout.transpose().getLanes() == lanes};
  if (slot.type.getElementBytes() != 2 || slot.getLayout().getRun(1) < kSide ||
      (layout.getLanes() != lanes && !move.transposed) ||
      layout.getRun(tile.shape, move.getPairAxis()) < 2)
    return std::nullopt;

  // Lanes count through a matrix's rows, then through the group's matrices.
  SmallVector<Coord> addressLanes{{1, 0}, {2, 0}, {4, 0}};
  Coord inGroup(kSide - 1, kSide - 1);
  for (int64_t step = kSide; step < *llvm::max_element(tile.shape); step *= 2)
    for (int axis : {0, 1}) {
      if (move.matrices.size() == kMaxMatrices ||
          (layout.getThreadMask(axis) & step) ||
          tile.shape[axis] % (2 * step) != 0)
        continue;
      addressLanes.push_back(Coord::along(axis, step));
      inGroup[axis] |= step;
      for (Coord matrix : SmallVector<Coord, 4>(move.matrices))
        move.matrices.push_back(matrix + addressLanes.back());
    }
  addressLanes.resize(lanes.size());
  move.addresses = {addressLanes, layout.getWarps()};
  move.groups = llvm::filter_to_vector(tile.getElements(), [&](Coord element) {
    return !(element.row() & inGroup.row()) &&
           !(element.column() & inGroup.column());
  });
  return move;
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
  if (std::optional<MatrixMove> move = planMatrixMove(thread.gpu, tile, slot)) {
    SlotAddresses addresses(b, thread, slot, move->addresses);
    for (Coord group : move->groups) {
      SmallVector<Value> words = thread.gpu.loadMatrices(
          b, addresses[origin + group], move->matrices.size(), move->transposed);
      for (auto [matrix, word] : llvm::zip(move->matrices, words))
        tile.setRun(group + matrix, move->getPairAxis(),
                    b.fromWords(word, element));
    }
    return;
  }
  auto [axis, length] = planVectorMove(tile, slot);
  SlotAddresses addresses(b, thread, slot, tile.layout);
  for (Coord first : tile.getRunStarts(axis, length))
    tile.setRun(first, axis,
                b.unpack(LLVM::LoadOp::create(
                    b, VectorType::get(length, element), addresses[origin + first],
                    length * slot.type.getElementBytes())));
}

static void writeCopy(Emitter &b, const Thread &thread, const Registers &tile,
                      Slot slot) {
  if (std::optional<MatrixMove> move = planMatrixMove(thread.gpu, tile, slot)) {
    SlotAddresses addresses(b, thread, slot, move->addresses);
    for (Coord group : move->groups) {
      SmallVector<Value> words;
      for (Coord matrix : move->matrices)
        words.append(
            b.toWords(tile.getRun(group + matrix, move->getPairAxis(), 2)));
      thread.gpu.storeMatrices(b, addresses[group], words, move->transposed);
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
  b.when(thread.isFirst(b, warpCopies), [&] { writeCopy(b, thread, tile, slot); });
}

} // namespace mlac
