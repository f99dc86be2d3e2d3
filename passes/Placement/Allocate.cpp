// Gives each ring and table its place in shared or tensor memory.

#include "passes/Passes.h"
#include "passes/Placement/Traces.h"
#include "passes/Support/Diagnostics.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/TensorSlot.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_ALLOCATE
#include "passes/Passes.h.inc"

static int64_t getBytes(RingOp ring) { return ring.getType().getBytes(); }

static int64_t getAlignment(RingOp ring) {
  return ring.getType().getSlot().getRank() == 2 ? GpuTarget::kSharedAlignment
                                                 : SharedLayout::kChunkBytes;
}

namespace {

class Allocator {
public:
  explicit Allocator(KernelOp kernel)
      : kernel(kernel), hosts(kernel.getBody()->getOps<RingOp>()) {
    llvm::erase_if(hosts, std::mem_fn(&RingOp::getInTensorMemory));
    // Largest first, which also leaves no gaps for alignment.
    llvm::sort(hosts, [](RingOp a, RingOp b) {
      std::pair first(getAlignment(a), getBytes(a)),
          second(getAlignment(b), getBytes(b));
      return first != second ? first > second : a->isBeforeInBlock(b);
    });
  }

  LogicalResult run(const GpuTarget &gpu);

private:
  /// A ring that aliases part of another's memory.
  struct Guest {
    RingOp ring, host;
    int64_t offset;
  };

  /// Sets all offsets, and returns the bytes used.
  int64_t layOut();
  bool aliasOneBuffer(const Traces &traces);
  std::optional<int64_t> findRoom(RingOp ring, RingOp host,
                                  const Traces &traces);

  KernelOp kernel;
  /// The rings with memory of their own.
  SmallVector<RingOp> hosts;
  SmallVector<Guest> guests;
};

} // namespace

int64_t Allocator::layOut() {
  int64_t end = 0;
  auto take = [&](int64_t bytes, int64_t alignment) {
    int64_t start = llvm::alignTo(end, alignment);
    end = start + bytes;
    return start;
  };
  for (RingOp ring : hosts)
    ring.setOffset(take(getBytes(ring), getAlignment(ring)));
  for (auto [ring, host, offset] : guests)
    ring.setOffset(*host.getOffset() + offset);
  // A table may hold barriers, and be written a chunk at a time.
  for (TableOp table : collect<TableOp>(kernel))
    table.setOffset(take(table.getSize() * TableOp::kEntryBytes,
                         SharedLayout::kChunkBytes));
  // Each slot has a full and an empty barrier.
  for (ChannelOp channel : kernel.getBody()->getOps<ChannelOp>())
    channel.setOffset(take(2 * channel.getDepth() * GpuTarget::kBarrierBytes,
                           GpuTarget::kBarrierBytes));
  if (holds<IssueOp>(kernel))
    take(TensorMemory::kTmemAddressBytes, TensorMemory::kTmemAddressBytes);
  return end;
}

std::optional<int64_t> Allocator::findRoom(RingOp ring, RingOp host,
                                           const Traces &traces) {
  DenseMap<Operation *, int64_t> offsets{{host, 0}};
  for (const Guest &guest : guests)
    if (guest.host == host)
      offsets[guest.ring] = guest.offset;
  int64_t step = llvm::alignTo(getBytes(ring), GpuTarget::kSharedAlignment);
  for (int64_t offset = 0; offset + getBytes(ring) <= getBytes(host);
       offset += step) {
    offsets[ring] = offset;
    if (!traces.findHazard(offsets))
      return offset;
  }
  return std::nullopt;
}

bool Allocator::aliasOneBuffer(const Traces &traces) {
  for (RingOp &ring : hosts) {
    if (llvm::any_of(guests, [&](Guest &guest) { return guest.host == ring; }))
      continue;
    for (RingOp host : llvm::make_range(hosts.begin(), &ring)) {
      if (std::optional<int64_t> offset = findRoom(ring, host, traces)) {
        guests.push_back({ring, host, *offset});
        hosts.erase(&ring);
        return true;
      }
    }
  }
  return false;
}

LogicalResult Allocator::run(const GpuTarget &gpu) {
  int64_t capacity = gpu.getLimits().sharedBytesPerBlock;
  if (layOut() > capacity) {
    FailureOr<Traces> traces = Traces::record(kernel);
    if (failed(traces))
      return failure();
    while (layOut() > capacity && aliasOneBuffer(*traces)) {
    }
  }
  int64_t bytes = layOut();
  kernel.setSharedBytes(bytes);
  if (bytes <= capacity)
    return success();

  InFlightDiagnostic error = emitScheduleError(kernel)
                             << "the schedule needs " << bytes
                             << " bytes of shared memory, but '"
                             << gpu.getName() << "' has " << capacity;
  Diagnostic &note = error.attachNote() << "the largest rings are";
  for (RingOp ring : ArrayRef(hosts).take_front(8))
    note << " '" << ring.getName() << "' (" << getBytes(ring) << ")";
  return error;
}

static LogicalResult allocateTensorMemory(KernelOp kernel,
                                          const GpuTarget &gpu) {
  int64_t end = 0;
  for (RingOp ring : kernel.getBody()->getOps<RingOp>()) {
    if (!ring.getInTensorMemory())
      continue;
    std::optional<TensorSlot> slot = TensorSlot::of(ring, gpu);
    if (!slot)
      return failure();
    ring.setOffset(end);
    end += ring.getType().getDepth() * slot->countColumns();
  }
  if (llvm::any_of(collect<IssueOp>(kernel),
                   std::mem_fn(&IssueOp::getLhsScales)))
    end += TensorMemory::kScaleColumns;
  if (end <= TensorMemory::kColumns)
    return success();
  return emitScheduleError(kernel)
         << "the schedule needs " << end << " columns of tensor memory, but '"
         << gpu.getName() << "' has " << TensorMemory::kColumns;
}

static LogicalResult allocate(KernelOp kernel, const GpuTarget &gpu) {
  return failure(failed(allocateTensorMemory(kernel, gpu)) ||
                 failed(Allocator(kernel).run(gpu)));
}

namespace {

struct AllocatePass : impl::AllocateBase<AllocatePass> {
  void transform() override {
    if (failed(forEachGpuKernel(getOperation(), allocate)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
