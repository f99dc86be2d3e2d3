// Lowers `mla_tile.fold`, a weighted sum over groups of rows. Each thread sums
// the rows that it holds. Two lanes with partial sums of the same elements then
// each finish half of them (a reduce-scatter), which halves the shuffles.

#include "passes/Lowering/GPU/Thread.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace mlac {

/// Adds the sums of the lanes that differ in `bit`, which then selects `image`.
static Registers addAcrossLanes(Emitter &b, const Thread &thread,
                                const Registers &parts, int bit, Coord image) {
  Registers sums =
      Registers::of(parts.shape, parts.layout.withLane(bit, image));
  Value isLow = thread.isFirst(b, 1 << bit);
  for (Coord element : sums.getElements()) {
    Value low = parts[element], high = parts[element + image];
    Value sent = b.select(isLow, high, low);
    sums[element] = b.add(b.select(isLow, low, high),
                          thread.gpu.shuffleXor(b, sent, 1 << bit));
  }
  return sums;
}

Registers emitFold(Emitter &b, const Thread &thread, tile::FoldOp op,
                   const Registers &tile, const Registers &weights) {
  int64_t group = op.getGroup();
  ThreadLayout folded = tile::getThreadLayout(op), partial = folded;
  SmallVector<int> sharers;
  for (auto [bit, image] : llvm::enumerate(tile.layout.getLanes()))
    if (image.row() > 0 && image.row() < group) {
      sharers.push_back(int(bit));
      partial = partial.withLane(int(bit), {});
    }

  Registers sums = Registers::of(tile::getShape(op), partial);
  for (Coord element : tile.getElements()) {
    Value &sum = sums[{element.row() / group, element.column()}];
    Value weight = weights[element.row()];
    sum = sum ? math::FmaOp::create(b, weight, tile[element], sum)
              : b.mul(weight, tile[element]);
  }
  for (int bit : sharers)
    sums = addAcrossLanes(b, thread, sums, bit, folded.getLanes()[bit]);
  return sums;
}

} // namespace mlac
