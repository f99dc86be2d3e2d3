// Copies what one role needs of a kernel's body, with channels in place of the
// tiles that pass between roles.

#include "passes/Schedule/RoleBuilder.h"

#include "passes/Support/Kernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {
namespace {

/// When one role reads one channel.
struct Reading {
  Channel *channel;
  /// The role waits before `first`. It releases after `last`, or at once if no
  /// contraction reads the slots.
  Operation *first = nullptr, *last = nullptr;
  /// The tiles that it wants in registers.
  llvm::SetVector<Value> read;
};

class RoleBuilder {
public:
  RoleBuilder(Emitter &b, const Role &role, MutableArrayRef<Channel> channels)
      : b(b), role(role), channels(channels) {}

  void build(Block &body);

private:
  void planReadings(Block &body);

  void emitBlock(Block &block);
  void emitLoop(scf::ForOp loop);
  void emitStage(StageOp stage);
  void emitOp(Operation *op);
  void emitAcquires(StageOp stage);
  void emitSends(StageOp stage, bool areAcquired);
  void emitWaits(Operation *before);
  void emitReleases(Operation *after);

  /// Emits a stage whose results are `body`'s, then the tiles that it received.
  StageOp wrap(StringRef name, function_ref<SmallVector<Value>()> body);

  Value getMessage(Block *block);
  Value getSlot(Channel &channel, Value tile);
  Value lookUp(OpOperand &use);

  Emitter &b;
  const Role &role;
  MutableArrayRef<Channel> channels;
  SmallVector<Reading> readings;

  /// The role's own copy of each value, and of each that a channel brought.
  IRMapping local, received;
  /// The tiles received in the stage being emitted.
  SmallVector<Value> arrivals;
  /// How often each loop body ran before the current work item.
  DenseMap<Block *, Value> earlierRuns;
};

} // namespace

/// An MMA reads its operands straight from the slot, and so does a transcode,
/// whose input is too wide for registers.
static bool readsInPlace(OpOperand &use) {
  if (auto contract = dyn_cast<ContractOp>(use.getOwner()))
    return use.get() != contract.getAcc();
  return isa<IssueOp, TranscodeOp>(use.getOwner());
}

/// The op that has `use`, or else the one around it that is directly in a
/// stage: all of a role's threads must signal, whichever way a branch goes.
static Operation *getUnconditionalUser(OpOperand &use) {
  auto stage = use.getOwner()->getParentOfType<StageOp>();
  return stage ? stage.getBody()->findAncestorOpInBlock(*use.getOwner())
               : use.getOwner();
}

void RoleBuilder::planReadings(Block &body) {
  // Whether another role could soon fill the slot again.
  auto isAwaited = [&](Channel &channel) {
    return channel.writer != &role && channel.op.getDepth() == 1;
  };
  for (Channel &channel : channels) {
    if (!llvm::is_contained(channel.readers, &role))
      continue;
    Reading &reading = readings.emplace_back(Reading{&channel});
    role.forEachUse(body, [&](OpOperand &use) {
      if (!llvm::is_contained(channel.tiles, use.get()) || !role.receives(use))
        return;
      // A use inside a deeper loop holds the slot from before that loop.
      Operation *user = getUnconditionalUser(use);
      Operation *anchor = channel.getBlock()->findAncestorOpInBlock(*user);
      if (isa<StageOp>(anchor))
        anchor = user;
      if (!reading.first)
        reading.first = anchor;
      if (readsInPlace(use))
        reading.last = isAwaited(channel) ? user : anchor;
      else
        reading.read.insert(use.get());
    });
  }
}

void RoleBuilder::build(Block &body) {
  planReadings(body);
  RoleAttr attr = role.getAttr();
  std::optional<int64_t> registers = attr.getRegisters();
  auto op =
      RoleOp::create(b, attr.getName(), attr.getWarps(),
                     registers ? b.getI64IntegerAttr(*registers) : nullptr);
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&op.getRegion());
  emitBlock(body);
  YieldOp::create(b);
}

Value RoleBuilder::getMessage(Block *block) {
  Value runs = earlierRuns.lookup(block);
  if (!runs)
    runs = b.i32(0);
  auto loop = dyn_cast<scf::ForOp>(block->getParentOp());
  return isTokenLoop(loop) ? b.add(runs, local.lookup(loop.getInductionVar()))
                           : runs;
}

Value RoleBuilder::getSlot(Channel &channel, Value tile) {
  size_t index = llvm::find(channel.tiles, tile) - channel.tiles.begin();
  return SlotOp::create(b, channel.op.getRings()[index],
                        getMessage(channel.getBlock()));
}

Value RoleBuilder::lookUp(OpOperand &use) {
  if (!role.receives(use))
    return local.lookupOrDefault(use.get());
  if (!readsInPlace(use))
    return received.lookup(use.get());
  return getSlot(*llvm::find_if(channels,
                                [&](Channel &channel) {
                                  return llvm::is_contained(channel.tiles,
                                                            use.get());
                                }),
                 use.get());
}

void RoleBuilder::emitBlock(Block &block) {
  for (Operation *op : role.getOps(block)) {
    if (auto stage = dyn_cast<StageOp>(op))
      emitStage(stage);
    else
      emitOp(op);
  }
}

void RoleBuilder::emitOp(Operation *op) {
  b.setLoc(op->getLoc());
  emitWaits(op);
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    emitLoop(loop);
  } else {
    SmallVector<std::pair<OpOperand *, Value>> replacements;
    op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
      for (OpOperand &use : inner->getOpOperands())
        if (role.receives(use))
          replacements.emplace_back(&use, lookUp(use));
    });
    b.clone(*op, local);
    for (auto [use, value] : replacements)
      local.lookup(use->getOwner())->setOperand(use->getOperandNumber(), value);
  }
  emitReleases(op);
}

void RoleBuilder::emitLoop(scf::ForOp loop) {
  auto carried = llvm::filter_to_vector(
      loop.getRegionIterArgs(),
      [&](BlockArgument argument) { return role.carries(argument); });
  SmallVector<Value> initial;
  for (BlockArgument argument : carried)
    initial.push_back(lookUp(*loop.getTiedLoopInit(argument)));

  // Messages are numbered across work items, so the loop over items counts its
  // own iterations and those of its token loops.
  SmallVector<scf::ForOp> counted;
  if (!isTokenLoop(loop)) {
    counted.push_back(loop);
    for (Operation *op : role.getOps(*loop.getBody()))
      if (auto inner = dyn_cast<scf::ForOp>(op))
        counted.push_back(inner);
    initial.append(counted.size(), b.i32(0));
  }

  auto emitBody = [&](OpBuilder &, Location, Value trip, ValueRange arguments) {
    local.map(loop.getInductionVar(), trip);
    local.map(carried, arguments);
    for (auto [counter, runs] :
         llvm::zip(counted, arguments.drop_front(carried.size())))
      earlierRuns[counter.getBody()] = runs;
    emitBlock(*loop.getBody());

    Operation *yield = loop.getBody()->getTerminator();
    if (llvm::is_contained(
            llvm::map_range(readings, std::mem_fn(&Reading::first)), yield))
      wrap("carry", [&] {
        emitWaits(yield);
        return SmallVector<Value>();
      });
    SmallVector<Value> next;
    for (BlockArgument argument : carried)
      next.push_back(lookUp(*loop.getTiedLoopYieldedValue(argument)));
    for (scf::ForOp counter : counted)
      next.push_back(b.add(
          earlierRuns[counter.getBody()],
          counter == loop ? b.i32(1) : local.lookup(counter.getUpperBound())));
    scf::YieldOp::create(b, next);
  };
  auto copy = scf::ForOp::create(b, local.lookupOrDefault(loop.getLowerBound()),
                                 local.lookupOrDefault(loop.getUpperBound()),
                                 local.lookupOrDefault(loop.getStep()), initial,
                                 emitBody);
  for (auto [argument, result] : llvm::zip(carried, copy.getResults()))
    local.map(loop.getTiedLoopResult(argument), result);
}

StageOp RoleBuilder::wrap(StringRef name,
                          function_ref<SmallVector<Value>()> body) {
  arrivals.clear();
  auto stage = StageOp::create(b, name, [&] {
    SmallVector<Value> results = body();
    for (Value tile : arrivals)
      results.push_back(received.lookup(tile));
    return results;
  });
  received.map(arrivals, stage.getResults().take_back(arrivals.size()));
  return stage;
}

void RoleBuilder::emitStage(StageOp stage) {
  const Placement &placement = *role.find(stage);
  auto kept = llvm::filter_to_vector(
      stage.getResults(), [&](Value result) { return !role.copies(result); });
  b.setLoc(stage.getLoc());
  StageOp copy = wrap(stage.getName(), [&] {
    // Decoded rows go straight to their slot, as registers cannot hold them.
    bool areAcquired = false;
    for (Operation &op : stage.getBody()->without_terminator()) {
      if (isa<DecodeOp, TranscodeOp>(op) && !std::exchange(areAcquired, true))
        emitAcquires(stage);
      auto isCopied = [&](Value result) {
        return role.copies(result) && getStagedOp<GatherOp>(result) == &op;
      };
      if (llvm::none_of(stage.getResults(), isCopied))
        emitOp(&op);
    }
    Operation *yield = stage.getBody()->getTerminator();
    emitWaits(yield);
    SmallVector<Value> results;
    for (OpResult result : kept)
      results.push_back(lookUp(yield->getOpOperand(result.getResultNumber())));
    local.map(kept, results);
    emitSends(stage, areAcquired);
    return results;
  });
  local.map(kept, copy.getResults());

  if (!isTokenLoop(dyn_cast<scf::ForOp>(stage->getParentOp())))
    return;
  copy.setOrder(placement.order);
  copy.setLead(placement.step.getLead());
  if (placement.await) {
    copy.setAwaited(placement.awaitOrder);
    copy.setAwaitedLead(placement.await.getLead());
  }
}

void RoleBuilder::emitAcquires(StageOp stage) {
  for (Channel &channel : channels)
    if (channel.stage == stage && channel.writer == &role)
      AcquireOp::create(b, channel.op, getMessage(channel.getBlock()));
}

void RoleBuilder::emitSends(StageOp stage, bool areAcquired) {
  for (Channel &channel : channels) {
    if (channel.stage != stage || channel.writer != &role)
      continue;
    Value first = channel.tiles.front();
    GatherOp gather =
        role.copies(first) ? getStagedOp<GatherOp>(first) : nullptr;
    if (gather)
      emitWaits(gather);
    Value message = getMessage(channel.getBlock());
    if (!areAcquired)
      AcquireOp::create(b, channel.op, message);
    for (Value tile : channel.tiles) {
      Value slot = getSlot(channel, tile);
      if (!gather) {
        WriteOp::create(b, local.lookup(tile), slot, /*barrier=*/nullptr);
        continue;
      }
      auto toLocal = [&](Value value) { return local.lookupOrDefault(value); };
      Value outer =
          gather.getOuter() ? lookUp(gather.getOuterMutable()[0]) : Value();
      CopyOp::create(b, toLocal(gather.getTensor()),
                     llvm::map_to_vector(gather.getOrigin(), toLocal),
                     lookUp(gather.getRowsMutable()), outer, gather.getAxis(),
                     slot,
                     /*threads=*/nullptr, role.find(stage)->step.getInBoxes(),
                     gather.getOnce(), /*multicast=*/false, /*barrier=*/nullptr,
                     gather.getEnd());
    }
    CommitOp::create(b, channel.op, message);
  }
}

void RoleBuilder::emitWaits(Operation *before) {
  for (Reading &reading : readings) {
    if (reading.first != before)
      continue;
    Channel &channel = *reading.channel;
    Value message = getMessage(channel.getBlock());
    WaitOp::create(b, channel.op, message);
    for (Value tile : reading.read) {
      received.map(
          tile,
          ReadOp::create(b, tile.getType(), getSlot(channel, tile)).getTile());
      arrivals.push_back(tile);
    }
    if (!reading.last)
      ReleaseOp::create(b, channel.op, message);
  }
}

void RoleBuilder::emitReleases(Operation *after) {
  for (Reading &reading : readings) {
    if (reading.last != after)
      continue;
    Block *block = reading.channel->getBlock();
    auto release = [&] {
      ReleaseOp::create(b, reading.channel->op, getMessage(block));
    };
    auto loop = dyn_cast<scf::ForOp>(block->findAncestorOpInBlock(*after));
    if (!loop || loop == after) {
      release();
      continue;
    }
    Value next = b.add(local.lookup(loop.getInductionVar()), 1);
    b.when(b.equal(next, local.lookupOrDefault(loop.getUpperBound())), release);
  }
}

void emitRole(Emitter &b, const Role &role, MutableArrayRef<Channel> channels,
              Block &body) {
  RoleBuilder(b, role, channels).build(body);
}

} // namespace mlac
