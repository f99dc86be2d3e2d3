// A role may lack the registers for a tile that it loads, computes on and
// sends. It then takes a few of the rows at a time.

#include "passes/Passes.h"
#include "passes/Support/Kernels.h"
#include "llvm/Support/DebugLog.h"

#define DEBUG_TYPE "mla-take-turns"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_TAKETURNS
#include "passes/Passes.h.inc"

static bool isTile(Value value) {
  return getTileType(value.getType()) != nullptr;
}

/// All the ops that tiles connect to `start`, in order. Empty unless they work
/// row by row, in one block, and some of them compute.
static SmallVector<Operation *> findRowWork(WriteOp start) {
  SetVector<Operation *> ops;
  ops.insert(start);
  for (size_t index = 0; index < ops.size(); ++index) {
    Operation *op = ops[index];
    auto map = dyn_cast_if_present<MapOp>(op);
    if (!op || op->getBlock() != start->getBlock() ||
        !isa<GatherOp, MapOp, ReduceOp, RepeatOp, SliceOp, SwapColumnsOp,
             WriteOp>(op) ||
        (map && !map.getColumns().empty()))
      return {};
    for (Value operand : llvm::make_filter_range(op->getOperands(), isTile))
      ops.insert(operand.getDefiningOp());
    ops.insert_range(op->getUsers());
  }
  bool computes = llvm::any_of(ops, [](Operation *op) {
    return isa<MapOp>(op) &&
           getTileType(op->getResult(0).getType()).getRank() == 2;
  });
  if (!computes || llvm::none_of(ops, llvm::IsaPred<GatherOp>))
    return {};
  SmallVector<Operation *> sorted = ops.takeVector();
  llvm::sort(sorted, std::mem_fn(&Operation::isBeforeInBlock));
  return sorted;
}

/// Enough turns that a thread can hold its elements in f32, and has half as
/// much to spare.
static int64_t countTurns(ArrayRef<Operation *> ops, RoleOp role,
                          const GpuTarget &gpu) {
  Coord largest;
  for (Operation *op : ops)
    for (Value result : op->getResults())
      largest = std::max(largest, getShape(result));
  int64_t warpSize = gpu.getLimits().warpSize;
  RoleOp last = collect<RoleOp>(role->getParentOp()).back();
  int64_t registers = role.getRegisters().value_or(
      std::min(gpu.getInitialRegisters((last.getFirstWarp() + last.getWarps()) *
                                       warpSize),
               gpu.getLimits().registersPerThread));
  int64_t share =
      largest.row() * largest.column() / (role.getWarps() * warpSize);
  int64_t turns =
      llvm::PowerOf2Ceil(llvm::divideCeil(3 * share, 2 * registers));
  return std::min<int64_t>(turns, largest.row() / role.getWarps());
}

/// The turns go where the last write was. So slots must be committed after
/// that.
static void takeTurns(ArrayRef<Operation *> ops, int64_t turns) {
  Operation *last = ops.back();
  SmallVector<Operation *> commits;
  for (Operation &op :
       llvm::make_range(ops.front()->getIterator(), last->getIterator()))
    if (auto commit = dyn_cast<CommitOp>(op);
        commit && llvm::any_of(ops, [&](Operation *own) {
          auto write = dyn_cast<WriteOp>(own);
          return write && getChannel(write.getSlot()) ==
                              commit.getChannel().getDefiningOp();
        }))
      commits.push_back(commit);

  Emitter b(last->getLoc(), last->getNextNode());
  auto loop = InTurnsOp::create(b, turns);
  for (Operation *commit : llvm::reverse(commits))
    commit->moveAfter(loop);
  Block *body = b.createBlock(&loop.getRegion());
  for (Operation *op : ops) {
    if (auto write = dyn_cast<WriteOp>(op))
      write.getSlotMutable().assign(
          b.clone(*write.getSlot().getDefiningOp())->getResult(0));
    op->moveBefore(body, body->end());
  }
  YieldOp::create(b);
}

static LogicalResult takeTurnsInRoles(KernelOp kernel, const GpuTarget &gpu) {
  for (WriteOp write : collect<WriteOp>(kernel)) {
    ChannelOp channel = getChannel(write.getSlot());
    if (!channel || channel.getShared() || isa<InTurnsOp>(write->getParentOp()))
      continue;
    SmallVector<Operation *> ops = findRowWork(write);
    auto role = write->getParentOfType<RoleOp>();
    if (int64_t turns = ops.empty() ? 1 : countTurns(ops, role, gpu);
        turns > 1) {
      LDBG() << "role '" << role.getName() << "' sends '" << channel.getName()
             << "' in " << turns << " turns";
      takeTurns(ops, turns);
    }
  }
  eraseDeadOps(kernel);
  return success();
}

namespace {

struct TakeTurnsPass : impl::TakeTurnsBase<TakeTurnsPass> {
  void transform() override {
    if (failed(forEachGpuKernel(getOperation(), takeTurnsInRoles)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
