// Unrolls the loop over keys, so that a schedule can treat its copies apart.

#include "mlir/Transforms/RegionUtils.h"
#include "passes/Passes.h"
#include "passes/Support/Kernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_UNROLL
#include "passes/Passes.h.inc"

/// Makes `stage` work on iteration `trip * copies + copy` of the original loop.
static void renumberTrip(StageOp stage, Value trip, size_t copy,
                         size_t copies) {
  auto uses = llvm::filter_to_vector(
      llvm::make_pointer_range(trip.getUses()),
      [&](OpOperand *use) { return stage->isProperAncestor(use->getOwner()); });
  if (uses.empty())
    return;
  auto b = Emitter(stage.getLoc(), stage.getBody(), stage.getBody()->begin());
  Value original = b.add(b.mul(trip, copies), copy);
  for (OpOperand *use : uses)
    use->set(original);
}

/// No remainder loop is needed, since iterations past the length change
/// nothing.
static void unrollLoop(scf::ForOp loop, ArrayRef<StringAttr> names) {
  auto trips = loop.getUpperBound().getDefiningOp<CountTilesOp>();
  Emitter b(loop.getLoc(), loop);
  loop.setUpperBound(CountTilesOp::create(b, trips.getLength(),
                                          trips.getSize() * names.size()));

  SmallVector<StageOp> stages(loop.getOps<StageOp>());
  Operation *yield = loop.getBody()->getTerminator();
  b.setInsertionPoint(yield);
  SmallVector<Value> carried(loop.getRegionIterArgs());
  for (auto [copy, name] : llvm::enumerate(names)) {
    IRMapping mapping;
    mapping.map(loop.getRegionIterArgs(), carried);
    for (StageOp stage : stages) {
      auto clone = cast<StageOp>(b.clone(*stage, mapping));
      clone.setName((stage.getName() + "." + name.getValue()).str());
      renumberTrip(clone, loop.getInductionVar(), copy, names.size());
    }
    carried = llvm::map_to_vector(yield->getOperands(), [&](Value value) {
      return mapping.lookupOrDefault(value);
    });
  }
  yield->setOperands(carried);
  for (StageOp stage : llvm::reverse(stages))
    stage.erase();
}

static LogicalResult unroll(KernelOp kernel, ScheduleAttr schedule) {
  if (schedule.getUnroll().empty())
    return success();
  FailureOr<SmallVector<scf::ForOp>> loops = getTokenLoops(kernel);
  if (failed(loops))
    return failure();
  for (scf::ForOp loop : *loops)
    unrollLoop(loop, schedule.getUnroll());
  eraseDeadOps(kernel);
  return success();
}

namespace {

struct UnrollPass : impl::UnrollBase<UnrollPass> {
  void transform() override {
    if (failed(forEachScheduledKernel(getOperation(), unroll)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
