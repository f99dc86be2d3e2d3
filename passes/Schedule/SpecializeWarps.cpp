// Warp specialization. Copies a kernel's body into each role (a group of
// warps), keeping what the role needs, and replaces the tiles that pass between
// roles with channels. Lowering/GPU/LowerChannels.cpp shows how a channel
// works.

#include "mlir/Analysis/SliceAnalysis.h"
#include "passes/Passes.h"
#include "passes/Schedule/CommonOps.h"
#include "passes/Schedule/FusedStages.h"
#include "passes/Schedule/RoleBuilder.h"
#include "passes/Support/Diagnostics.h"
#include "passes/Support/Stages.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_SPECIALIZEWARPS
#include "passes/Passes.h.inc"

/// Fails unless the kernel is stages, pure ops and loops, nested as the
/// messages' numbering assumes.
static LogicalResult verifyStructure(Block &block) {
  for (Operation &op : block.without_terminator()) {
    if (isa<ForEachItemOp>(op))
      return op.emitOpError("must be expanded; run mla-distribute-work first");
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop) {
      if (!isa<StageOp, RingOp, ChannelOp, TableOp>(op) &&
          (!onlyComputes(&op) || isa<GatherOp, GatherScalesOp, FetchOp>(op)))
        return op.emitOpError("moves data, but is not in a stage");
      if (!isa<StageOp>(op) && !collect<StageOp>(&op).empty())
        return op.emitOpError("holds stages, which only a loop may");
      continue;
    }
    if (!isTokenLoop(loop) && !isa<KernelOp>(loop->getParentOp()))
      return op.emitError("only a token loop can be inside another loop");
    if (failed(verifyStructure(*loop.getBody())))
      return failure();
  }
  return success();
}

/// A depth that has no effect is probably a mistake.
static LogicalResult verifyDepths(KernelOp kernel, ArrayRef<Role> roles,
                                  ArrayRef<Transfer> transfers) {
  for (StageOp stage : collect<StageOp>(kernel))
    for (const Role &role : roles)
      if (const Placement *placed = role.find(stage);
          placed && placed->step.getDepth() && !holds<IssueOp>(stage) &&
          !isIdle(stage) && !isSuperseded(stage) &&
          !llvm::is_contained(
              llvm::map_range(transfers, std::mem_fn(&Transfer::stage)), stage))
        return emitScheduleError(stage) << "stage '" << stage.getName()
                                        << "' has a depth, but no channel";
  return success();
}

static bool isShared(StageOp stage, ScheduleAttr schedule) {
  return llvm::any_of(schedule.getShare(), [&](StringRef pattern) {
    return stage.matches(pattern);
  });
}

static bool dependsOnRank(Operation *op) {
  BackwardSliceOptions options;
  options.omitBlockArguments = true;
  options.omitUsesFromAbove = false;
  SetVector<Operation *> slice;
  (void)getBackwardSlice(op, &slice, options);
  return llvm::any_of(slice, llvm::IsaPred<BlockRankOp>);
}

/// A cluster's blocks can divide a stage's work only if they would all compute
/// the same tile.
static LogicalResult verifyShares(KernelOp kernel, ScheduleAttr schedule,
                                  ArrayRef<Transfer> transfers) {
  for (StringRef pattern : schedule.getShare())
    if (llvm::none_of(transfers, [&](Transfer transfer) {
          return transfer.stage.matches(pattern);
        }))
      return emitScheduleError(kernel)
             << "the schedule shares '" << pattern
             << "', which names no stage with a channel";
  for (Transfer transfer : transfers) {
    if (!isShared(transfer.stage, schedule))
      continue;
    auto error = [&] {
      return emitScheduleError(transfer.stage)
             << "cannot share stage '" << transfer.stage.getName() << "': ";
    };
    if (dependsOnRank(transfer.stage))
      return error() << "it differs between a cluster's blocks";
    if (transfer.writer->copies(transfer.tiles.front()) &&
        !transfer.writer->find(transfer.stage)->step.getInBoxes())
      return error() << "a copy reaches only its own block; gather 'in "
                        "registers' or 'in boxes'";
  }
  return success();
}

static Channel declareChannel(Emitter &b, Transfer transfer, int64_t depth,
                              ScheduleAttr schedule) {
  StageOp stage = transfer.stage;
  SmallVector<Value> rings;
  for (Value tile : transfer.tiles) {
    auto type = cast<RankedTensorType>(tile.getType());
    auto slot = b.getType<SharedType>(type.getShape(), type.getElementType(),
                                      OffsetsAttr());
    rings.push_back(RingOp::create(
        b, b.getType<RingType>(depth, slot), stage.getName(),
        /*offset=*/nullptr, /*in_tensor_memory=*/false, /*atom=*/nullptr));
  }
  return {std::move(transfer),
          ChannelOp::create(b, stage.getName(), rings,
                            isShared(stage, schedule), /*offset=*/nullptr)};
}

static LogicalResult specialize(KernelOp kernel, ScheduleAttr schedule) {
  Block &body = *kernel.getBody();
  if (failed(verifyStructure(body)))
    return failure();
  SmallVector<RoleAttr> attrs(schedule.getRoles());
  if (!findStages(kernel, stage::kPrologue).empty() ||
      holds<ReduceOp, SwapColumnsOp>(kernel)) {
    const Target *target = getTarget(kernel);
    if (!target)
      return failure();
    if (const GpuTarget *gpu = target->asGpu()) {
      attrs = placePrologue(kernel, schedule, *gpu);
      relayoutEpilogues(kernel, schedule, *gpu);
    }
  }
  FailureOr<SmallVector<Role, 3>> roles = findRoles(kernel, attrs);
  if (failed(roles))
    return failure();
  SmallVector<Transfer> transfers = findTransfers(kernel, *roles);
  if (failed(verifyDepths(kernel, *roles, transfers)) ||
      failed(verifyShares(kernel, schedule, transfers)))
    return failure();

  SmallVector<int64_t> depths;
  for (const Transfer &transfer : transfers) {
    std::optional<int64_t> depth = findDepth(transfer.stage, schedule);
    if (!depth)
      return failure();
    depths.push_back(*depth);
  }

  Block specialized;
  takeCommonOps(body, specialized);
  Emitter b(kernel.getLoc(), kernel.getContext());
  b.setInsertionPointToEnd(&specialized);
  SmallVector<Channel> channels;
  for (auto [transfer, depth] : llvm::zip(transfers, depths))
    channels.push_back(declareChannel(b, transfer, depth, schedule));
  for (const Role &role : *roles)
    emitRole(b, role, channels, body);
  YieldOp::create(b);
  readPerItem(specialized);
  body.clear();
  body.getOperations().splice(body.end(), specialized.getOperations());
  eraseDeadOps(kernel);
  return success();
}

/// Gives a kernel that has no schedule its one role.
static void wrapInRole(KernelOp kernel) {
  constexpr int64_t kWarps = 4;
  Block &body = *kernel.getBody();
  Emitter b(kernel.getLoc(), &body, body.begin());
  auto role = RoleOp::create(b, "all", kWarps, /*registers=*/nullptr);
  Block &inner = role.getRegion().emplaceBlock();
  inner.getOperations().splice(inner.end(), body.getOperations(),
                               std::next(role->getIterator()), body.end());
  b.setInsertionPointToEnd(&body);
  YieldOp::create(b);
}

namespace {

struct SpecializeWarpsPass : impl::SpecializeWarpsBase<SpecializeWarpsPass> {
  void transform() override {
    for (KernelOp kernel : collect<KernelOp>(getOperation()))
      if (!kernel.getSchedule() && !holds<RoleOp>(kernel))
        wrapInRole(kernel);
    if (failed(forEachScheduledKernel(getOperation(), specialize)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
