// Turns a kernel of tiles into the function that one thread runs.

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "passes/Lowering/GPU/Boxes.h"
#include "passes/Lowering/GPU/ExactBranches.h"
#include "passes/Lowering/GPU/Placed.h"
#include "passes/Lowering/GPU/TilePatterns.h"
#include "passes/Lowering/Scalars.h"
#include "passes/Passes.h"
#include "passes/Support/Kernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_DISTRIBUTE
#include "passes/Passes.h.inc"

/// Makes the roles the branches of one `if` on the warp's number, which is the
/// form in which assemblers can give each its own registers.
static void branchToRoles(Emitter &b, Value warp, ArrayRef<RoleOp> roles) {
  auto moveHere = [&](RoleOp role) {
    Block::OpListType &ops = role.getBody()->getOperations();
    b.getInsertionBlock()->getOperations().splice(
        b.getInsertionPoint(), ops, ops.begin(), std::prev(ops.end()));
  };
  int64_t endWarp = 0;
  for (RoleOp role : roles.drop_back()) {
    endWarp += role.getWarps();
    auto branch =
        scf::IfOp::create(b, b.less(warp, endWarp), /*withElseRegion=*/true);
    b.setInsertionPointToStart(branch.thenBlock());
    moveHere(role);
    b.setInsertionPointToStart(branch.elseBlock());
  }
  moveHere(roles.back());
  for (RoleOp role : roles)
    role.erase();
}

/// One thread issues MMAs. The role's other warps are there only to trade their
/// registers.
static void leaveToFirstWarp(Emitter &b, RoleOp role, Value warp) {
  Block::OpListType &ops = role.getBody()->getOperations();
  auto branch =
      scf::IfOp::create(b, b.equal(warp, 0), /*withElseRegion=*/false);
  branch.thenBlock()->getOperations().splice(branch.thenBlock()->begin(), ops,
                                             std::next(branch->getIterator()),
                                             std::prev(ops.end()));
}

/// An assembler does not see that all lanes read the same entry of a table, and
/// would give the value a register in each.
static void markCommonValues(KernelOp kernel, const GpuTarget &gpu) {
  if (!kernel.getSchedule())
    return;
  for (GetOp get : collect<GetOp>(kernel)) {
    Emitter b(get.getLoc(), get->getNextNode());
    Value uniform = gpu.makeUniform(b, get);
    get.getResult().replaceAllUsesExcept(uniform, uniform.getDefiningOp());
  }
}

/// Each turn is the same code, run as a thread with a higher number.
static LogicalResult distributeTurns(InTurnsOp op, Thread thread,
                                     Value memory) {
  int64_t warps = op->getParentOfType<RoleOp>().getWarps();
  Emitter b(op.getLoc(), op);
  auto loop = scf::ForOp::create(b, b.i32(0), b.i32(op.getTurns() * warps),
                                 b.i32(warps));
  b.setInsertionPointToStart(loop.getBody());
  thread.warp = b.add(thread.warp, loop.getInductionVar());
  thread.id =
      b.add(b.mul(loop.getInductionVar(), thread.gpu.getLimits().warpSize),
            b.rem(thread.id, warps * thread.gpu.getLimits().warpSize));
  Block::OpListType &ops = op.getBody()->getOperations();
  loop.getBody()->getOperations().splice(b.getInsertionPoint(), ops,
                                         ops.begin(), std::prev(ops.end()));
  op.erase();
  return distributeTiles(loop, thread, memory);
}

static void lowerSyncs(RoleOp role, const GpuTarget &gpu) {
  for (SyncOp sync : collect<SyncOp>(role))
    if (!sync.getGlobal()) {
      Emitter b(sync.getLoc(), sync);
      gpu.syncRoles(b);
      sync.erase();
    }
}

static LogicalResult distribute(KernelOp kernel, const GpuTarget &gpu) {
  SmallVector<RoleOp> roles = collect<RoleOp>(kernel);
  if (roles.empty())
    return kernel.emitOpError("has no roles; run mla-specialize-warps first");
  if (failed(verifyPlaced(kernel, gpu)) || failed(verifyArguments(kernel)))
    return failure();
  if (kernel.getClusterSize() > 1 && !gpu.getClusters())
    return kernel.emitOpError()
           << "has a cluster, which '" << gpu.getName() << "' cannot form";
  unswitchExactBranches(kernel);

  int64_t warpSize = gpu.getLimits().warpSize;
  int64_t threads =
      (roles.back().getFirstWarp() + roles.back().getWarps()) * warpSize;
  Emitter b(kernel.getLoc(), kernel.getBody(), kernel.getBody()->begin());
  Value memory = gpu.getSharedMemory(b), thread = gpu.getThreadId(b);
  Value warp = gpu.makeUniform(b, b.div(thread, warpSize));
  Boxes boxes(b, kernel, gpu);

  int64_t cluster = kernel.getClusterSize();
  Value rank = cluster > 1 ? gpu.getClusters()->getRank(b) : b.i32(0);
  if (gpu.getLimits().overlapsLaunches) {
    // Setting up barriers need not wait.
    b.setInsertionPoint(&*llvm::find_if(*kernel.getBody(), [](Operation &op) {
      return holds<AtomicLoadOp, AtomicRMWOp, LoadOp, RoleOp, memref::LoadOp,
                   memref::StoreOp>(&op);
    }));
    gpu.awaitEarlierLaunch(b);
  }
  markCommonValues(kernel, gpu);
  for (RoleOp role : roles) {
    b.setInsertionPointToStart(role.getBody());
    int64_t initial = gpu.getInitialRegisters(threads);
    if (int64_t own = role.getRegisters().value_or(initial); own != initial)
      gpu.tradeRegisters(b, initial, own);
    Value id = b.add(b.sub(thread, role.getFirstWarp() * warpSize),
                     b.mul(rank, role.getWarps() * warpSize));
    Thread inRole{gpu,  boxes,   id,     b.sub(warp, role.getFirstWarp()),
                  rank, cluster, initial};
    if (holds<IssueOp>(role))
      leaveToFirstWarp(b, role, inRole.warp);
    for (InTurnsOp turns : collect<InTurnsOp>(role))
      if (failed(distributeTurns(turns, inRole, memory)))
        return failure();
    SmallVector<Block *> rare = findExactBranches(role);
    if (failed(distributeTiles(role, inRole, memory)))
      return failure();
    llvm::for_each(rare, computeEagerly);
    if (roles.size() > 1)
      lowerSyncs(role, gpu);
  }
  b.setInsertionPoint(roles.back());
  branchToRoles(b, warp, roles);

  int64_t sharedBytes = kernel.getSharedBytes().value_or(0);
  eraseDeadOps(kernel);
  func::FuncOp function = convertToFunction(kernel);
  boxes.declare(function);
  function->setAttr(TileDialect::kThreadsAttr, b.getI64IntegerAttr(threads));
  function->setAttr(TileDialect::kSharedBytesAttr,
                    b.getI64IntegerAttr(sharedBytes));

  if (cluster > 1)
    function->setAttr(TileDialect::kClusterAttr, b.getI64IntegerAttr(cluster));
  if (gpu.getLimits().overlapsLaunches)
    function->setAttr(TileDialect::kOverlapsAttr, b.getUnitAttr());
  // An `mla_tile.map` repeats its loads for each element; merge them before
  // they branch.
  IRRewriter rewriter(function);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
  b.setInsertionPointToStart(&function.front());
  Value blockId = b.div(gpu.getBlockId(b), cluster);
  Value blockCount = b.div(gpu.getBlockCount(b), cluster);
  Value blockRank = cluster > 1 ? gpu.getClusters()->getRank(b) : b.i32(0);
  lowerScalarOps(function, {blockId, blockCount, blockRank}, &gpu);
  // Only in the entry block does a variable become a register.
  for (auto variable : collect<LLVM::AllocaOp>(function)) {
    variable->moveBefore(&function.front().front());
    b.setInsertionPoint(variable);
    variable.getArraySizeMutable().assign(b.i32(1));
  }
  return success();
}

namespace {

struct DistributePass : impl::DistributeBase<DistributePass> {
  void transform() override {
    if (failed(forEachGpuKernel(getOperation(), distribute)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
