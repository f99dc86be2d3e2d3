#include "passes/Schedule/CommonOps.h"

#include "passes/Support/Kernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// The ops of `common` that find the block's work: those that depend on a
/// `seek` or on the block's number.
static SmallVector<Operation *> findSearch(Block &common) {
  SetVector<Operation *> found;
  auto follows = [&](Operation *op) {
    bool isPart = isa<SeekOp, BlockIdOp, BlockRankOp>(op) ||
                  llvm::any_of(op->getOperands(), [&](Value operand) {
                    return found.contains(operand.getDefiningOp());
                  });
    return isPart ? WalkResult::interrupt() : WalkResult::advance();
  };
  for (Operation &op : common)
    if (op.walk(follows).wasInterrupted())
      found.insert(&op);
  return found.takeVector();
}

/// If all warps searched, they would slow each other. So only the first do, and
/// publish what they find in shared memory.
static void searchOnce(Block &common) {
  // Whole warps, on any chip.
  constexpr int64_t kSearchers = 64;
  SmallVector<Operation *> search = findSearch(common);
  auto isOutside = [&](OpOperand &use) {
    return !common.findAncestorOpInBlock(*use.getOwner());
  };
  SmallVector<Value> results;
  for (Operation *op : search)
    llvm::copy_if(op->getResults(), std::back_inserter(results),
                  [&](Value result) {
                    return llvm::any_of(result.getUses(), isOutside);
                  });
  if (results.empty() || !llvm::all_of(results, [](Value result) {
        return result.getType().isInteger(32);
      }))
    return;

  Emitter b(search.front()->getLoc(), search.front()->getContext());
  b.setInsertionPointToEnd(&common);
  Value table = TableOp::create(b, results.size(), /*offset=*/nullptr);
  Value thread = ThreadIdOp::create(b);
  b.when(b.less(thread, kSearchers), [&] {
    for (Operation *op : search)
      op->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
    b.when(b.equal(thread, 0), [&] {
      for (auto [index, result] : llvm::enumerate(results))
        SetOp::create(b, table, b.i32(index), result);
    });
  });
  SyncOp::create(b);
  for (auto [index, result] : llvm::enumerate(results))
    result.replaceUsesWithIf(GetOp::create(b, table, b.i32(index)), isOutside);
}

void takeCommonOps(Block &body, Block &common) {
  auto isScalar = [](Operation &op) {
    return !isa<StageOp, scf::ForOp, YieldOp>(op) &&
           llvm::none_of(op.getResultTypes(), getTileType);
  };
  common.getOperations().splice(common.end(), body.getOperations(),
                                body.begin(),
                                llvm::find_if_not(body, isScalar));
  searchOnce(common);
}

/// The op around `op` that is directly in a role or in its loop over items, or
/// null.
static Operation *findPlaceInItem(Operation *op) {
  for (; op->getParentOp(); op = op->getParentOp()) {
    Operation *parent = op->getParentOp();
    if (auto loop = dyn_cast<scf::ForOp>(parent); loop && !isTokenLoop(loop))
      parent = loop->getParentOp();
    if (isa_and_present<RoleOp>(parent))
      return op;
  }
  return nullptr;
}

void readPerItem(Block &common) {
  for (GetOp get : common.getOps<GetOp>())
    for (OpOperand &use : llvm::make_early_inc_range(get->getUses()))
      if (Operation *place = findPlaceInItem(use.getOwner()))
        use.set(OpBuilder(place).clone(*get)->getResult(0));
}

} // namespace mlac
