// Each slot of a channel has two barriers. The writer's threads arrive at one
// to commit, and the readers' threads at the other to release. Message n uses
// slot n mod depth, in round n div depth.

#include "passes/Kernels.h"
#include "passes/Passes.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_LOWERCHANNELS
#include "passes/Passes.h.inc"

namespace {

class ChannelLowering {
public:
  ChannelLowering(ChannelOp channel, const GpuTarget &gpu, Value memory)
      : channel(channel), gpu(gpu), memory(memory) {}

  void initialize(Emitter &b);
  void lowerSignal(Operation *signal);

private:
  enum Barrier { Committed, Released };
  Value getBarrier(Emitter &b, Barrier barrier, Value slot);

  ChannelOp channel;
  const GpuTarget &gpu;
  Value memory;
};

} // namespace

Value ChannelLowering::getBarrier(Emitter &b, Barrier barrier, Value slot) {
  Value index = b.add(b.mul(slot, 2), int(barrier));
  return b.advance(memory, b.add(b.mul(index, GpuTarget::kBarrierBytes),
                                 *channel.getOffset()));
}

void ChannelLowering::initialize(Emitter &b) {
  int64_t warpSize = gpu.getLimits().warpSize, readers = 0;
  for (RoleOp reader : channel.getReaders())
    readers += reader.getWarps() * warpSize;
  int64_t writers = channel.getWriter().getWarps() * warpSize;
  for (int64_t slot : llvm::seq(channel.getDepth())) {
    gpu.initBarrier(b, getBarrier(b, Committed, b.i32(slot)), writers);
    gpu.initBarrier(b, getBarrier(b, Released, b.i32(slot)), readers);
  }
}

void ChannelLowering::lowerSignal(Operation *signal) {
  Emitter b(signal->getLoc(), signal);
  Value message = signal->getOperand(1);
  Value barrier =
      getBarrier(b, isa<CommitOp, WaitOp>(signal) ? Committed : Released,
                 b.rem(message, channel.getDepth()));
  if (isa<AcquireOp, WaitOp>(signal)) {
    // A writer needs the rounds before this one, and a reader this one too.
    Value round = b.div(message, channel.getDepth());
    gpu.waitBarrier(b, barrier, b.add(round, isa<WaitOp>(signal)));
  } else if (isa<CommitOp>(signal) && channel.isAccessedBy<CopyOp>()) {
    gpu.arriveAfterCopies(b, barrier);
  } else {
    if (isa<CommitOp>(signal) && channel.isAccessedBy<MmaOp>())
      gpu.fenceForMatrixUnit(b);
    gpu.arrive(b, barrier);
  }
  signal->erase();
}

static LogicalResult verifyLowerable(ChannelOp channel) {
  if (!channel.getOffset())
    return channel.emitOpError("has no offset; run mla-allocate first");
  if (!channel.getWriter() || channel.getReaders().empty())
    return channel.emitOpError("needs both a writer and a reader");
  if (channel.isAccessedBy<CopyOp>() && channel.isAccessedBy<WriteOp>())
    return channel.emitOpError("cannot carry both copies and writes");
  return success();
}

static LogicalResult lowerChannels(KernelOp kernel, const GpuTarget &gpu) {
  SmallVector<ChannelOp> channels = collect<ChannelOp>(kernel);
  if (channels.empty())
    return success();
  if (!llvm::all_of(channels, [](ChannelOp channel) {
        return succeeded(verifyLowerable(channel));
      }))
    return failure();

  Emitter b(kernel.getLoc(), kernel.getBody(), kernel.getBody()->begin());
  Value memory = gpu.getSharedMemory(b);
  b.when(b.equal(gpu.getThreadId(b), 0), [&] {
    for (ChannelOp channel : channels)
      ChannelLowering(channel, gpu, memory).initialize(b);
  });
  gpu.syncBlock(b);

  for (ChannelOp channel : channels) {
    ChannelLowering lowering(channel, gpu, memory);
    for (Operation *signal : llvm::to_vector(channel->getUsers()))
      lowering.lowerSignal(signal);
    channel.erase();
  }
  eraseDeadOps(kernel);
  return success();
}

namespace {

struct LowerChannelsPass : impl::LowerChannelsBase<LowerChannelsPass> {
  void runOnOperation() override {
    if (failed(forEachGpuKernel(getOperation(), lowerChannels)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
