#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "passes/Kernels.h"
#include "passes/Lowering/Boxes.h"
#include "passes/Lowering/Packed.h"
#include "passes/Lowering/Scalars.h"
#include "passes/Lowering/TilePatterns.h"
#include "passes/Passes.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_DISTRIBUTE
#include "passes/Passes.h.inc"

static bool lacksLayout(Type type) {
  if (auto slot = dyn_cast<SharedType>(type))
    return !slot.getOffsets();
  RankedTensorType tile = getTileType(type);
  return tile && !isa_and_present<ThreadsAttr>(tile.getEncoding());
}

static LogicalResult verifyFold(FoldOp op) {
  if (lacksLayout(op.getTile().getType()))
    return op.emitOpError("has no layout; run mla-assign-layouts first");
  ThreadLayout layout = getThreadLayout(op.getTile());
  for (Coord image : layout.getWarps())
    if (image.row() > 0 && image.row() < op.getGroup())
      return op.emitOpError(
          "cannot sum rows that span warps; 'swap' the product");
  if (getThreadLayout(op) != layout.fold(getShape(op.getTile()), op.getGroup()))
    return op.emitOpError("cannot give its result this layout");
  return success();
}

/// Fails unless the passes before this one have decided all that it needs.
static LogicalResult verifyPlaced(Operation *op, const GpuTarget &gpu) {
  if (isa<ChannelOp, ContractOp, StageOp>(op))
    return op->emitOpError("must be lowered before mla-distribute");
  if (auto ring = dyn_cast<RingOp>(op); ring && !ring.getOffset())
    return op->emitOpError("has no offset; run mla-allocate first");
  if (auto table = dyn_cast<TableOp>(op); table && !table.getOffset())
    return op->emitOpError("has no offset; run mla-allocate first");
  if (auto exchange = dyn_cast<ExchangeOp>(op);
      exchange && int(exchange.getMask()) >= gpu.getLimits().warpSize)
    return op->emitOpError("reaches beyond the warp");
  auto copy = dyn_cast<CopyOp>(op);
  if (llvm::any_of(op->getResultTypes(), lacksLayout) ||
      (copy && !copy.getThreads()))
    return op->emitOpError("has no layout; run mla-assign-layouts first");
  if (copy && !gpu.getLimits().hasAsyncCopy)
    return op->emitOpError()
           << "needs an instruction that '" << gpu.getName() << "' lacks";
  if (auto mma = dyn_cast<MmaOp>(op); mma && !gpu.findMatrixAtom(mma.getAtom()))
    return op->emitOpError()
           << "names an atom that '" << gpu.getName() << "' lacks";
  if (auto mma = dyn_cast<MmaOp>(op))
    if (auto role = op->getParentOfType<RoleOp>();
        !role || int64_t(role.getWarps()) <
                     gpu.findMatrixAtom(mma.getAtom())->getWarps())
      return op->emitOpError(
          "is not in a role with the warps that its atom needs");
  if (auto role = dyn_cast<RoleOp>(op);
      role && role.getRegisters() && gpu.getLimits().tradingWarps == 0)
    return op->emitOpError()
           << "trades registers, which '" << gpu.getName() << "' cannot do";
  if (auto fetch = dyn_cast<FetchOp>(op);
      fetch && !canDecode(getThreadLayout(fetch)))
    return op->emitOpError("cannot decode in this layout; pass the tile "
                           "through a channel, with a 'to' on its step");
  if (auto await = dyn_cast<AwaitOp>(op);
      await && !await.getFuture().getDefiningOp<MmaOp>())
    return op->emitOpError("expects its future to come from 'mla_tile.mma'");
  if (auto reduce = dyn_cast<ReduceOp>(op);
      reduce && !lacksLayout(reduce.getTile().getType()))
    for (ThreadLayout layout = getThreadLayout(reduce.getTile());
         Coord image : layout.getWarps())
      if (image.column() != 0)
        return op->emitOpError(
            "cannot reduce rows that span warps; pass the "
            "tile through a channel, with a 'to' on its step");
  if (auto fold = dyn_cast<FoldOp>(op))
    return verifyFold(fold);
  return success();
}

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

/// An assembler does not see that all lanes read the same entry of a table, and
/// would give the value a register in each.
static void markCommonValues(KernelOp kernel, const GpuTarget &gpu) {
  for (GetOp get : kernel.getBody()->getOps<GetOp>()) {
    Emitter b(get.getLoc(), get->getNextNode());
    Value uniform = gpu.makeUniform(b, get);
    get.getResult().replaceAllUsesExcept(uniform, uniform.getDefiningOp());
  }
}

static LogicalResult distribute(KernelOp kernel, const GpuTarget &gpu) {
  SmallVector<RoleOp> roles = collect<RoleOp>(kernel);
  if (roles.empty())
    return kernel.emitOpError("has no roles; run mla-specialize-warps first");
  if (kernel
          .walk<WalkOrder::PreOrder>(
              [&](Operation *op) { return WalkResult(verifyPlaced(op, gpu)); })
          .wasInterrupted())
    return failure();

  if (failed(verifyArguments(kernel)))
    return failure();
  if (kernel.getClusterSize() > 1 && !gpu.getClusters())
    return kernel.emitOpError()
           << "has a cluster, which '" << gpu.getName() << "' cannot form";

  int64_t warpSize = gpu.getLimits().warpSize;
  int64_t threads =
      (roles.back().getFirstWarp() + roles.back().getWarps()) * warpSize;
  Emitter b(kernel.getLoc(), kernel.getBody(), kernel.getBody()->begin());
  Value memory = gpu.getSharedMemory(b), thread = gpu.getThreadId(b);
  Value warp = gpu.makeUniform(b, b.div(thread, warpSize));
  Boxes boxes(kernel, gpu);
  boxes.prefetch(b);

  int64_t cluster = kernel.getClusterSize();
  Value rank = cluster > 1 ? gpu.getClusters()->getRank(b) : b.i32(0);
  if (gpu.getLimits().overlapsLaunches) {
    // Setting up barriers need not wait.
    b.setInsertionPoint(&*llvm::find_if(*kernel.getBody(), [](Operation &op) {
      return holds<LoadOp, RoleOp>(&op);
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
    if (failed(distributeTiles(role, inRole, memory)))
      return failure();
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
  // A map repeats its loads for each element; merge them before they branch.
  IRRewriter rewriter(function);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
  b.setInsertionPointToStart(&function.front());
  Value blockId = b.div(gpu.getBlockId(b), cluster);
  Value blockCount = b.div(gpu.getBlockCount(b), cluster);
  Value blockRank = cluster > 1 ? gpu.getClusters()->getRank(b) : b.i32(0);
  lowerScalarOps(function, {blockId, blockCount, blockRank}, &gpu);
  return success();
}

namespace {

struct DistributePass : impl::DistributeBase<DistributePass> {
  void runOnOperation() override {
    if (failed(forEachGpuKernel(getOperation(), distribute)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
