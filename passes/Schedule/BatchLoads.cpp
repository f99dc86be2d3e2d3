// Unrolls a loop that is bound by latency, and starts all its loads first.

#include "passes/Passes.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/Tiles.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_BATCHLOADS
#include "passes/Passes.h.inc"

/// Unrolls `loop` by `count`, and starts with all that does not depend on the
/// carried state, so that the loads overlap. An iteration past the end repeats
/// the batch's first, and its results are dropped.
static void batchLoop(scf::ForOp loop, int64_t count) {
  constexpr int64_t kUpdatesPerBranch = 4;
  Block &body = *loop.getBody();
  auto ops =
      llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));
  DenseSet<Value> ofState(llvm::from_range, loop.getRegionIterArgs());
  DenseSet<Operation *> late;
  for (Operation *op : ops)
    if (llvm::any_of(op->getOperands(),
                     [&](Value own) { return ofState.contains(own); })) {
      late.insert(op);
      ofState.insert_range(op->getResults());
    }

  Emitter b(loop.getLoc(), body.getTerminator());
  SmallVector<IRMapping> copies(count);
  SmallVector<Value> areDue;
  for (auto [index, copy] : llvm::enumerate(copies)) {
    Value first = loop.getInductionVar();
    Value trip = b.add(first, b.mul(loop.getStep(), index));
    areDue.push_back(b.less(trip, loop.getUpperBound()));
    copy.map(first, b.select(areDue.back(), trip, first));
    for (Operation *op : ops)
      if (!late.contains(op))
        b.clone(*op, copy);
  }
  auto update = [&](Emitter::State state, int64_t index, bool isKnownDue) {
    IRMapping copy = copies[index];
    copy.map(loop.getRegionIterArgs(), state);
    for (Operation *op : ops)
      if (late.contains(op))
        b.clone(*op, copy);
    for (auto [tile, yielded] : llvm::zip(state, loop.getYieldedValues())) {
      Value next = copy.lookupOrDefault(yielded);
      tile = isKnownDue
                 ? next
                 : emitMap(b, getTileType(tile.getType()).getShape(),
                           {.tiles = {next, tile}}, [&](MapScalars in) {
                             return b.select(areDue[index], in[0], in[1]);
                           });
    }
  };
  // An assembler would interleave loads and their uses, to save registers. It
  // moves no load past a barrier.
  SyncOp::create(b);
  SmallVector<Value> state(loop.getRegionIterArgs());
  update(state, 0, /*isKnownDue=*/true);
  for (int64_t first = 1; first < count; first += kUpdatesPerBranch)
    state = b.choose(
        areDue[first],
        [&] {
          SmallVector<Value> own = state;
          for (int64_t index :
               llvm::seq(first, std::min(first + kUpdatesPerBranch, count)))
            update(own, index, /*isKnownDue=*/index == first);
          return own;
        },
        state);
  body.getTerminator()->setOperands(state);
  for (Operation *op : llvm::reverse(ops))
    op->erase();
  b.setInsertionPoint(loop);
  loop.setStep(b.mul(loop.getStep(), count));
}

static LogicalResult batchLoops(Operation *root) {
  constexpr int64_t kMaxBatch = 64;
  auto loops = collect<scf::ForOp>(root);
  for (scf::ForOp loop : llvm::reverse(loops)) {
    Attribute attr = loop->removeAttr(kBatchAttr);
    if (!attr)
      continue;
    auto count = dyn_cast<IntegerAttr>(attr);
    if (!count || !count.getType().isSignlessInteger(64) ||
        count.getInt() < 2 || count.getInt() > kMaxBatch ||
        !llvm::all_of(loop.getResultTypes(), getTileType) ||
        !llvm::all_of(loop.getBody()->without_terminator(), [](Operation &op) {
          return wouldOpBeTriviallyDead(&op);
        }))
      return loop.emitError()
             << "'" << kBatchAttr << "' must be from 2 to " << kMaxBatch
             << ", on a loop that only computes tiles";
    batchLoop(loop, count.getInt());
  }
  return success();
}

namespace {

struct BatchLoadsPass : impl::BatchLoadsBase<BatchLoadsPass> {
  void transform() override {
    if (failed(batchLoops(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
