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

/// All the cluster's threads must call this once.
static Value countRequested(Emitter &b, Value requests, Value mailbox,
                            int64_t blocks) {
  SyncOp::create(b);
  Value zero = b.i32(0), count = GetOp::create(b, requests, zero);
  if (mailbox)
    for (Value other :
         AllGatherOp::create(b, SmallVector(blocks, count.getType()), count,
                             zero, mailbox)
             .getValues())
      count = b.max(count, other);
  return count;
}

static void repeat(scf::ForOp items, Value requests, Value mailbox) {
  Emitter b(items.getLoc(), items->getNextNode());
  int64_t blocks = items->getParentOfType<KernelOp>().getClusterSize();
  SetVector<BlockArgument> counters = findCounters(items);
  SmallVector<Value> first{b.i32(0)};
  for (BlockArgument counter : counters)
    first.push_back(items.getTiedLoopInit(counter)->get());
  b.repeat(first, [&](Emitter::State state) {
    Value &attempt = state.front();
    for (AttemptOp op : collect<AttemptOp>(items)) {
      op.replaceAllUsesWith(attempt);
      op.erase();
    }
    // Reading the loop's bounds again spares their registers.
    for (OpOperand &use : items->getOpOperands())
      if (auto get = use.get().getDefiningOp<GetOp>())
        use.set(b.clone(*get)->getResult(0));
    items->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
    for (auto [counter, count] : llvm::zip(counters, state.drop_front())) {
      items.getTiedLoopInit(counter)->set(count);
      count = items.getTiedLoopResult(counter);
    }
    auto ask = [&] {
      return SmallVector{countRequested(b, requests, mailbox, blocks)};
    };
    attempt = b.choose(b.equal(attempt, 0), ask, b.sub(attempt, 1)).front();
    return b.less(b.i32(0), attempt);
  });
}

static LogicalResult repeatItems(KernelOp kernel) {
  SmallVector<AttemptOp> ops = collect<AttemptOp>(kernel);
  if (ops.empty())
    return success();
  Value requests = ops.front().getRequests(),
        mailbox = ops.front().getMailbox();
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
  Emitter b(requests.getLoc(), kernel.getContext());
  b.setInsertionPointAfterValue(requests);
  b.when(b.equal(ThreadIdOp::create(b), 0),
         [&] { SetOp::create(b, requests, b.i32(0), b.i32(0)); });
  SyncOp::create(b);
  for (Block *body : bodies)
    repeat(*body->getOps<scf::ForOp>().begin(), requests, mailbox);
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
