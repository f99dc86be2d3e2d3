// The ops that combine or move a tile's columns. Each needs the columns that it
// brings together to lie in one warp.

#include "passes/Lowering/GPU/Thread.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

Registers emitReduce(Emitter &b, const Thread &thread, ReduceOp op,
                     const Registers &tile) {
  int64_t group = op.getGroup();
  Registers result = Registers::of(op);
  // Registers are in row-major order, so a group's are consecutive.
  SmallVector<Value> all = tile.values;
  size_t count = all.size() / result.values.size();
  for (auto [index, reduced] : llvm::enumerate(result.values)) {
    // A tree, since a chain would wait out each instruction's latency.
    auto values = MutableArrayRef(all).slice(index * count, count);
    for (size_t step = 1; step < count; step *= 2)
      for (size_t first = 0; first + step < count; first += 2 * step)
        values[first] = op.combine(b, values[first], values[first + step]);
    reduced = values.front();
  }
  for (auto [bit, image] : llvm::enumerate(tile.layout.getLanes()))
    if (image.column() != 0 && image.column() < group)
      for (Value &reduced : result.values)
        reduced =
            op.combine(b, reduced, thread.gpu.shuffleXor(b, reduced, 1 << bit));
  return result;
}

Registers emitRepeat(RepeatOp op, const Registers &tile) {
  Registers result = Registers::of(op);
  for (Coord element : result.getElements())
    result[element] = tile[element / Coord(1, op.getGroup())];
  return result;
}

Registers emitSwapColumns(Emitter &b, const Thread &thread, SwapColumnsOp op,
                          const Registers &tile) {
  auto distance = int64_t(op.getDistance());
  ArrayRef<Coord> lanes = tile.layout.getLanes();
  const Coord *lane = llvm::find(lanes, Coord(0, distance));
  Registers result = tile;
  for (Coord element : tile.getElements())
    result[element] = lane == lanes.end()
                          ? tile[{element.row(), element.column() ^ distance}]
                          : thread.gpu.shuffleXor(b, tile[element],
                                                  1 << (lane - lanes.begin()));
  return result;
}

Registers emitSlice(SliceOp op, const Registers &tile) {
  Registers result = Registers::of(op);
  for (Coord element : result.getElements())
    result[element] = tile[element + Coord(0, op.getStart())];
  return result;
}

} // namespace mlac
