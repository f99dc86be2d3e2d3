// Expands `mla_tile.attempt`. After its last item, each role waits for the
// others, reads how many more attempts were asked for, and makes them.

#include "passes/Passes.h"
#include "passes/Support/Kernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_REPEATITEMS
#include "passes/Passes.h.inc"

/// What `loop` carries to number its channels' messages.
static SetVector<BlockArgument> findCounters(scf::ForOp loop) {
  SmallVector<Value> terms;
  loop.walk([&](Operation *op) {
    if (isa<AcquireOp, CommitOp, WaitOp, ReleaseOp>(op))
      terms.push_back(op->getOperand(1));
  });
  SetVector<BlockArgument> counters;
  while (!terms.empty()) {
    Value term = terms.pop_back_val();
    if (isa_and_present<arith::AddIOp, arith::SubIOp>(term.getDefiningOp()))
      llvm::append_range(terms, term.getDefiningOp()->getOperands());
    else if (llvm::is_contained(loop.getRegionIterArgs(), term))
      counters.insert(cast<BlockArgument>(term));
  }
  return counters;
}

/// The entries of the table. Roles are short of registers, so the attempt's
/// number is kept there too.
enum Entry { Requested, Attempt, kEntries };

/// Every thread calls this at the end of an attempt. Returns whether another
/// follows.
static Value advance(Emitter &b, Value table, Value mailbox, int64_t blocks) {
  SyncOp::create(b);
  Value zero = b.i32(0), attempt = GetOp::create(b, table, b.i32(Attempt));
  auto countRequested = [&] {
    Value count = GetOp::create(b, table, b.i32(Requested));
    if (mailbox)
      for (Value other :
           AllGatherOp::create(b, SmallVector(blocks, count.getType()), count,
                               zero, mailbox)
               .getValues())
        count = b.max(count, other);
    return SmallVector{count};
  };
  Value next =
      b.choose(b.equal(attempt, 0), countRequested, b.sub(attempt, 1)).front();
  Value goesOn = b.less(zero, next);
  b.when(goesOn, [&] {
    SyncOp::create(b);
    b.when(b.equal(ThreadIdOp::create(b), 0),
           [&] { SetOp::create(b, table, b.i32(Attempt), next); });
    SyncOp::create(b);
  });
  return goesOn;
}

static void repeat(scf::ForOp items, Value table, Value mailbox) {
  for (AttemptOp op : collect<AttemptOp>(items)) {
    Emitter b(op.getLoc(), op);
    op.replaceAllUsesWith(GetOp::create(b, table, b.i32(Attempt)).getResult());
    op.erase();
  }
  Emitter b(items.getLoc(), items->getNextNode());
  int64_t blocks = items->getParentOfType<KernelOp>().getClusterSize();
  SetVector<BlockArgument> counters = findCounters(items);
  auto first = llvm::map_to_vector(counters, [&](BlockArgument counter) {
    return items.getTiedLoopInit(counter)->get();
  });
  b.repeat(first, [&](Emitter::State counts) {
    // Reading the loop's bounds again spares their registers.
    for (OpOperand &use : items->getOpOperands())
      if (auto get = use.get().getDefiningOp<GetOp>())
        use.set(b.clone(*get)->getResult(0));
    items->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
    for (auto [counter, count] : llvm::zip(counters, counts)) {
      items.getTiedLoopInit(counter)->set(count);
      count = items.getTiedLoopResult(counter);
    }
    return advance(b, table, mailbox, blocks);
  });
}

static LogicalResult repeatItems(KernelOp kernel) {
  SmallVector<AttemptOp> ops = collect<AttemptOp>(kernel);
  if (ops.empty())
    return success();
  auto table = ops.front().getRequests().getDefiningOp<TableOp>();
  Value mailbox = ops.front().getMailbox();
  if (!table || table.getSize() < kEntries)
    return ops.front().emitOpError("expects an 'mla_tile.table' of 2 entries");
  auto bodies = llvm::map_to_vector(collect<RoleOp>(kernel),
                                    [](RoleOp role) { return role.getBody(); });
  if (bodies.empty())
    bodies.push_back(kernel.getBody());
  for (Block *body : bodies) {
    auto loops = llvm::to_vector(body->getOps<scf::ForOp>());
    if (loops.size() != 1 || !loops.front()->use_empty())
      return ops.front().emitOpError(
          "expects each role to have one loop over items, with no result in "
          "use");
  }
  Emitter b(table.getLoc(), table->getNextNode());
  b.when(b.equal(ThreadIdOp::create(b), 0), [&] {
    for (Entry entry : {Requested, Attempt})
      SetOp::create(b, table, b.i32(entry), b.i32(0));
  });
  SyncOp::create(b);
  for (Block *body : bodies)
    repeat(*body->getOps<scf::ForOp>().begin(), table, mailbox);
  return success();
}

namespace {

struct RepeatItemsPass : impl::RepeatItemsBase<RepeatItemsPass> {
  void transform() override {
    if (failed(forEachKernel(getOperation(), repeatItems)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
