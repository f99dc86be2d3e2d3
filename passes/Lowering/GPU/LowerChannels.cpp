// Lowers channels to barriers in shared memory.
//
// A *channel* is a producer-consumer queue between *roles*, which are groups of
// specialized warps. Its tiles live in *rings*: circular buffers of `depth`
// *slots*. What it carries are numbered *messages*. Message n uses slot n mod
// depth, in round n div depth.
//
// Each slot has a full barrier (`Committed`) and an empty barrier (`Released`).
// A barrier completes a phase each time that all its threads have arrived, so
// once in each round:
//
//   writer   acquire n   waits until empty has completed `round` phases
//            commit n    arrives at full
//   readers  wait n      waits until full has completed `round + 1` phases
//            release n   arrives at empty
//
// With two slots, and a writer that is faster than its reader:
//
//                                           completed phases
//                                          slot 0      slot 1
//   writer             reader            full empty  full empty
//   acquire 0, fill    wait 0 blocks      0     0     0     0
//   commit 0           wait 0 returns     1     0     0     0
//   acquire 1, fill    use slot 0         1     0     0     0
//   commit 1           use slot 0         1     0     1     0
//   acquire 2 blocks   use slot 0         1     0     1     0
//   acquire 2 returns  release 0          1     1     1     0
//   fill, commit 2     wait 1 returns     2     1     1     0
//
// A barrier is never more than one phase short of what a thread waits for, and
// never past it, so hardware that keeps only a phase's parity is enough. The
// phase follows from the message's number, so no thread keeps a phase bit.
//
// A full barrier also counts the bytes of TMA copies. In a channel that a
// cluster shares, it counts the bytes that the other blocks send, and each
// reading warp releases at every block.
//
// A role that issues MMAs to tensor memory arrives just once, through the
// matrix unit, when they have finished.
//
// A kernel of one role with no asynchronous copies needs none of that: its
// channels become barriers of the whole block.

#include "passes/Lowering/GPU/ProxyFences.h"
#include "passes/Passes.h"
#include "passes/Support/Diagnostics.h"
#include "passes/Support/Kernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_LOWERCHANNELS
#include "passes/Passes.h.inc"

namespace {

enum Barrier { Committed, Released };

Barrier getBarrierKind(Operation *signal) {
  return isa<CommitOp, WaitOp>(signal) ? Committed : Released;
}

/// Whether an MMA instruction reads the channel's slots straight from shared
/// memory.
bool feedsMatrixUnit(ChannelOp channel, const GpuTarget &gpu) {
  return llvm::any_of(channel.getAccesses(), [&](Operation *access) {
    auto product = dyn_cast<MmaOp>(access);
    const MatrixAtom *atom =
        product ? gpu.findMatrixAtom(product.getAtom()) : nullptr;
    return isa<IssueOp>(access) || (atom && atom->getShape().readsShared);
  });
}

bool isInTensorMemory(ChannelOp channel) {
  auto ring = channel.getRings().front().getDefiningOp<RingOp>();
  return ring && ring.getInTensorMemory();
}

class ChannelLowering {
public:
  ChannelLowering(ChannelOp channel, const GpuTarget &gpu, Value memory)
      : channel(channel), gpu(gpu), memory(memory),
        blocks(channel->getParentOfType<KernelOp>().getClusterSize()),
        firstWriter(channel.getWriter().getFirstWarp() *
                    gpu.getLimits().warpSize) {
    auto count = [&](RoleOp role, int64_t perWarp) -> int64_t {
      return holds<IssueOp>(role) ? 1 : role.getWarps() * perWarp;
    };
    int64_t warpSize = gpu.getLimits().warpSize;
    arrivals[Committed] = count(channel.getWriter(), warpSize);
    for (RoleOp reader : channel.getReaders())
      arrivals[Released] +=
          count(reader, channel.getShared() ? blocks : warpSize);
  }

  void initialize(Emitter &b);
  void lowerSignal(Operation *signal);
  void addBarriersToTransfers();

private:
  Value getBarrier(Emitter &b, Barrier barrier, Value slot);
  void arrive(Emitter &b, Operation *signal, Value barrier);

  ChannelOp channel;
  const GpuTarget &gpu;
  Value memory;
  int64_t blocks, firstWriter;
  std::array<int64_t, 2> arrivals{};
};

} // namespace

Value ChannelLowering::getBarrier(Emitter &b, Barrier barrier, Value slot) {
  Value index = b.add(b.mul(slot, 2), int(barrier));
  return b.advance(memory, b.add(b.mul(index, GpuTarget::kBarrierBytes),
                                 *channel.getOffset()));
}

void ChannelLowering::initialize(Emitter &b) {
  for (int64_t slot : llvm::seq(channel.getDepth()))
    for (Barrier barrier : {Committed, Released})
      gpu.initBarrier(b, getBarrier(b, barrier, b.i32(slot)),
                      arrivals[barrier]);
}

void ChannelLowering::lowerSignal(Operation *signal) {
  Emitter b(signal->getLoc(), signal);
  Value message = signal->getOperand(1);
  Value barrier =
      getBarrier(b, getBarrierKind(signal), b.rem(message, channel.getDepth()));
  if (isa<AcquireOp, WaitOp>(signal)) {
    // A writer needs the rounds before this one, and a reader this one too.
    Value round = b.div(message, channel.getDepth());
    gpu.waitBarrier(b, barrier, b.add(round, isa<WaitOp>(signal)),
                    arrivals[getBarrierKind(signal)]);
    // The reader fences, since a writer in another block cannot: its stores are
    // asynchronous.
    if (isa<WaitOp>(signal) && channel.getShared() &&
        channel.isAccessedBy<WriteOp>() && feedsMatrixUnit(channel, gpu))
      gpu.fenceAsyncProxy(b);
    if (channel.isAccessedBy<IssueOp>())
      gpu.getTensorMemory()->fenceAfterWait(b);
  } else {
    arrive(b, signal, barrier);
  }
  signal->erase();
}

void ChannelLowering::arrive(Emitter &b, Operation *signal, Value barrier) {
  bool commits = isa<CommitOp>(signal);
  if (holds<IssueOp>(signal->getParentOfType<RoleOp>())) {
    b.when(gpu.elect(b),
           [&] { gpu.getTensorMemory()->arriveAfterMmas(b, barrier); });
  } else if (commits && channel.isAccessedBy<CopyOp>()) {
    gpu.arriveAfterCopies(b, barrier);
  } else if (commits && channel.getShared()) {
    int64_t bytes = 0;
    for (Type ring : channel.getRings().getTypes())
      bytes +=
          cast<RingType>(ring).getSlot().getBytes() / blocks * (blocks - 1);
    Value isFirst = b.equal(gpu.getThreadId(b), firstWriter);
    gpu.getClusters()->arriveExpecting(b, barrier,
                                       b.select(isFirst, b.i32(bytes), 0));
  } else if (channel.getShared()) {
    gpu.getClusters()->arriveEverywhere(b, barrier, blocks);
  } else {
    if (isInTensorMemory(channel))
      gpu.getTensorMemory()->fenceBeforeSignal(b);
    else if (commits && feedsMatrixUnit(channel, gpu))
      gpu.fenceAsyncProxy(b);
    gpu.arrive(b, barrier);
  }
}

void ChannelLowering::addBarriersToTransfers() {
  auto add = [&](auto op) {
    Emitter b(op.getLoc(), op);
    Value message = cast<SlotOp>(op.getSlot().getDefiningOp()).getMessage();
    op.getBarrierMutable().assign(
        getBarrier(b, Committed, b.rem(message, channel.getDepth())));
  };
  for (Operation *access : channel.getAccesses()) {
    if (auto write = dyn_cast<WriteOp>(access); write && channel.getShared())
      add(write);
    if (auto copy = dyn_cast<CopyOp>(access); copy && copy.getBoxes()) {
      add(copy);
      copy.setMulticast(channel.getShared());
    }
  }
}

/// A `wait` or `acquire` needs a barrier between it and the `commit` or
/// `release` that it waits for. One barrier serves all that came before it.
static void lowerToBlockBarriers(Block &block, const GpuTarget &gpu) {
  // What was signalled since the last barrier; unknown at a block's start.
  std::optional<std::array<DenseSet<Value>, 2>> unordered;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op)) {
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          lowerToBlockBarriers(inner, gpu);
      unordered.reset();
    }
    if (!isa<AcquireOp, CommitOp, WaitOp, ReleaseOp>(op))
      continue;
    Emitter b(op.getLoc(), &op);
    auto channel = op.getOperand(0).getDefiningOp<ChannelOp>();
    Barrier barrier = getBarrierKind(&op);
    if (isa<CommitOp>(op) && feedsMatrixUnit(channel, gpu))
      gpu.fenceAsyncProxy(b);
    if (isa<CommitOp, ReleaseOp>(op)) {
      if (unordered)
        (*unordered)[barrier].insert(channel);
    } else if (!unordered || (*unordered)[barrier].contains(channel)) {
      gpu.syncBlock(b);
      unordered.emplace();
    }
    op.erase();
  }
}

/// The block allocates tensor memory at `b`, before its first barrier, and
/// frees it at the end.
static void holdTensorMemory(Emitter &b, KernelOp kernel, const GpuTarget &gpu,
                             Value memory) {
  const TensorMemory &tensorMemory = *gpu.getTensorMemory();
  Value isFirstWarp = b.less(gpu.getThreadId(b), gpu.getLimits().warpSize);
  int64_t tmemAddress =
      kernel.getSharedBytes().value_or(0) - TensorMemory::kTmemAddressBytes;
  b.when(isFirstWarp,
         [&] { tensorMemory.allocate(b, b.advance(memory, tmemAddress)); });
  tensorMemory.fenceBeforeSignal(b);

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(kernel.getBody()->getTerminator());
  gpu.syncBlock(b);
  b.when(isFirstWarp, [&] { tensorMemory.free(b); });
}

static void lowerToSlotBarriers(KernelOp kernel, ArrayRef<ChannelOp> channels,
                                const GpuTarget &gpu) {
  Emitter b(kernel.getLoc(), kernel.getBody(), kernel.getBody()->begin());
  Value memory = gpu.getSharedMemory(b);
  auto lowerings = llvm::map_to_vector<0>(channels, [&](ChannelOp channel) {
    return ChannelLowering(channel, gpu, memory);
  });
  b.when(b.equal(gpu.getThreadId(b), 0), [&] {
    for (ChannelLowering &lowering : lowerings)
      lowering.initialize(b);
  });
  if (holds<IssueOp>(kernel))
    holdTensorMemory(b, kernel, gpu, memory);
  gpu.syncBlock(b);
  // No block may be signalled before it is ready, or after it has ended.
  if (kernel.getClusterSize() > 1) {
    gpu.getClusters()->sync(b);
    b.setInsertionPoint(kernel.getBody()->getTerminator());
    gpu.getClusters()->sync(b);
  }
  for (auto [channel, lowering] : llvm::zip(channels, lowerings)) {
    lowering.addBarriersToTransfers();
    for (Operation *signal : llvm::to_vector(channel->getUsers()))
      lowering.lowerSignal(signal);
  }
}

static LogicalResult verifyLowerable(ChannelOp channel, const GpuTarget &gpu) {
  if (!channel.getOffset())
    return channel.emitOpError("has no offset; run mla-allocate first");
  if (!channel.getWriter() || channel.getReaders().empty())
    return channel.emitOpError("needs both a writer and a reader");
  if (channel.isAccessedBy<CopyOp>() && !gpu.getLimits().hasAsyncCopy)
    return channel.emitOpError()
           << "carries copies, which '" << gpu.getName() << "' cannot make";
  if (channel.isAccessedBy<CopyOp>() && channel.isAccessedBy<WriteOp>())
    return channel.emitOpError("cannot carry both copies and writes");
  if ((isInTensorMemory(channel) || channel.isAccessedBy<IssueOp>()) &&
      (!gpu.getTensorMemory() || channel.getShared()))
    return emitScheduleError(channel)
           << "channel '" << channel.getName()
           << "' carries issued products, so needs tensor memory and cannot be "
              "shared";
  auto copiesRows = [](Operation *access) {
    auto copy = dyn_cast<CopyOp>(access);
    return copy && !copy.getBoxes();
  };
  if (channel.getShared() &&
      (llvm::any_of(channel.getAccesses(), copiesRows) ||
       channel->getParentOfType<KernelOp>().getClusterSize() == 1))
    return channel.emitOpError(
        "is shared, so needs a cluster and cannot carry copies but of boxes");
  return success();
}

static LogicalResult lowerChannels(KernelOp kernel, const GpuTarget &gpu) {
  if (kernel.getClusterSize() > 1 && !gpu.getClusters())
    return kernel.emitOpError()
           << "has a cluster, which '" << gpu.getName() << "' cannot form";
  SmallVector<ChannelOp> channels = collect<ChannelOp>(kernel);
  if (channels.empty())
    return success();
  if (!llvm::all_of(channels, [&](ChannelOp channel) {
        return succeeded(verifyLowerable(channel, gpu));
      }))
    return failure();

  SmallVector<RoleOp> roles = collect<RoleOp>(kernel);
  for (RoleOp role : roles)
    if (holds<IssueOp>(role) &&
        holds<CopyOp, ReadOp, WriteOp, RescaleOp, MmaOp>(role))
      return emitScheduleError(role)
             << "role '" << role.getName()
             << "' issues products, so can do nothing else with channels";
  fenceLoadsBeforeTma(kernel, gpu);
  if (roles.size() == 1 && !holds<CopyOp, IssueOp>(kernel) &&
      kernel.getClusterSize() == 1)
    lowerToBlockBarriers(*roles.front().getBody(), gpu);
  else
    lowerToSlotBarriers(kernel, channels, gpu);
  for (ChannelOp channel : channels)
    channel.erase();
  eraseDeadOps(kernel);
  return success();
}

namespace {

struct LowerChannelsPass : impl::LowerChannelsBase<LowerChannelsPass> {
  void transform() override {
    if (failed(forEachGpuKernel(getOperation(), lowerChannels)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
