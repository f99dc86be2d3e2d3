#include "passes/Lowering/Scalars.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "passes/Support/Kernels.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

static Value placeTable(Emitter &b, TableOp op, const GpuTarget *gpu) {
  if (gpu)
    return b.advance(gpu->getSharedMemory(b), *op.getOffset());
  b.setInsertionPointToStart(&op->getParentOfType<func::FuncOp>().front());
  return LLVM::AllocaOp::create(b, b.getType<LLVM::LLVMPointerType>(),
                                b.getI32Type(), b.i32(op.getSize()));
}

/// The table has become its address by now.
static Value locateEntry(Emitter &b, Operation *access) {
  return b.advance(access->getOperand(0),
                   b.mul(access->getOperand(1), TableOp::kEntryBytes));
}

/// Adds `value`, or else ORs it in. Returns the old entry.
static Value update(Emitter &b, Operation *access, Value value, bool adds,
                    const GpuTarget *gpu) {
  Value entry = locateEntry(b, access);
  if (gpu)
    return gpu->updateShared(
        b, adds ? LLVM::AtomicBinOp::add : LLVM::AtomicBinOp::_or, entry,
        value);
  Value old = LLVM::LoadOp::create(b, b.getI32Type(), entry);
  LLVM::StoreOp::create(b, adds ? b.add(old, value) : b.bitOr(old, value),
                        entry);
  return old;
}

static Value sumLanes(Emitter &b, SumLanesOp op, const GpuTarget &gpu) {
  Value sum = op.getValue();
  int lanes = int(op.getLanes());
  if (lanes == gpu.getLimits().warpSize)
    if (Value whole = gpu.sumLanes(b, sum))
      return whole;
  for (int mask = 1; mask < lanes; mask *= 2)
    sum = b.add(sum, gpu.shuffleXor(b, sum, mask));
  return sum;
}

/// Rounds use the two halves of the table in turn, each with its own barrier,
/// since a block can be a round ahead of another.
static void lowerAllGather(AllGatherOp op, const GpuTarget &gpu) {
  Emitter b(op.getLoc(), op);
  auto table = op.getTable().getDefiningOp<TableOp>();
  int64_t blocks = op.getNumResults();
  int64_t width =
      (table.getSize() - AllGatherOp::kBarrierEntries) / (2 * blocks);
  const Clusters &cluster = *gpu.getClusters();
  Value start = placeTable(b, table, &gpu), thread = gpu.getThreadId(b);
  Value half = b.rem(op.getRound(), 2);
  Value barrier = b.advance(start, b.mul(half, GpuTarget::kBarrierBytes));
  auto locate = [&](Value rank, Value sender) {
    Value entry = b.add(b.mul(b.add(b.mul(half, blocks), rank), width),
                        b.rem(sender, width));
    return b.advance(start, b.mul(b.add(entry, AllGatherOp::kBarrierEntries),
                                  TableOp::kEntryBytes));
  };
  // A message costs the same for one word as for four. So four lanes pool their
  // words, and share out the blocks to send them to.
  int64_t pooled = width % gpu.getLimits().warpSize == 0 ? 4 : 1;
  b.when(b.less(thread, width), [&] {
    SmallVector<Value> words{op.getValue()};
    for (int mask = 1; mask < pooled; mask *= 2) {
      Value isLower = b.equal(b.bitAnd(thread, mask), 0);
      for (int index : llvm::seq(mask)) {
        Value own = words[index], other = gpu.shuffleXor(b, own, mask);
        words[index] = b.select(isLower, own, other);
        words.push_back(b.select(isLower, other, own));
      }
    }
    Value to = locate(cluster.getRank(b), b.bitAnd(thread, -pooled));
    for (int64_t first = 0; first < blocks; first += pooled) {
      Value rank = b.add(b.rem(thread, pooled), first);
      b.when(b.less(rank, blocks),
             [&] { cluster.send(b, rank, to, words, barrier); });
    }
  });
  b.when(b.equal(thread, 0), [&] {
    cluster.arriveExpecting(b, barrier,
                            b.i32(blocks * width * TableOp::kEntryBytes));
  });
  gpu.waitBarrier(b, barrier, b.add(b.div(op.getRound(), 2), 1), 1);
  for (auto [rank, value] : llvm::enumerate(op.getValues()))
    value.replaceAllUsesWith(
        LLVM::LoadOp::create(b, b.getI32Type(), locate(b.i32(rank), thread)));
  op.erase();
}

/// Sets up their barriers before any block can be sent to.
static void lowerAllGathers(func::FuncOp function, const GpuTarget &gpu) {
  SetVector<TableOp> tables;
  for (AllGatherOp op : collect<AllGatherOp>(function)) {
    tables.insert(op.getTable().getDefiningOp<TableOp>());
    lowerAllGather(op, gpu);
  }
  if (tables.empty())
    return;
  Emitter b(function.getLoc(), &function.front(), function.front().begin());
  b.when(b.equal(gpu.getThreadId(b), 0), [&] {
    for (TableOp table : tables)
      for (int64_t half : {0, 1})
        gpu.initBarrier(b,
                        b.advance(placeTable(b, table, &gpu),
                                  half * GpuTarget::kBarrierBytes),
                        1);
  });
  gpu.syncBlock(b);
  gpu.getClusters()->sync(b);
}

void lowerThreadOps(func::FuncOp function, const GpuTarget *gpu) {
  if (gpu)
    lowerAllGathers(function, *gpu);
  function.walk([&](Operation *op) {
    if (!isa<ExchangeOp, GetOp, SetBitsOp, SetOp, SumLanesOp, SyncOp, TableOp,
             TallyOp, ThreadIdOp>(op))
      return;
    Emitter b(op->getLoc(), op);
    auto give = [&](Value result) {
      op->getResult(0).replaceAllUsesWith(result);
    };
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](ThreadIdOp) { give(gpu ? gpu->getThreadId(b) : b.i32(0)); })
        .Case([&](ExchangeOp exchange) {
          Value own = exchange.getValue();
          give(gpu ? gpu->shuffleXor(b, own, int(exchange.getMask())) : own);
        })
        .Case([&](SumLanesOp sum) {
          give(gpu ? sumLanes(b, sum, *gpu) : sum.getValue());
        })
        .Case([&](SyncOp sync) {
          if (gpu && sync.getGlobal())
            gpu->syncBlockWithGlobal(b);
          else if (gpu)
            gpu->syncBlock(b);
        })
        .Case([&](TableOp table) { give(placeTable(b, table, gpu)); })
        .Case([&](GetOp) {
          give(LLVM::LoadOp::create(b, b.getI32Type(), locateEntry(b, op)));
        })
        .Case([&](SetOp set) {
          LLVM::StoreOp::create(b, set.getValue(), locateEntry(b, op));
        })
        .Case([&](SetBitsOp set) {
          give(update(b, op, set.getBits(), /*adds=*/false, gpu));
        })
        .Case([&](TallyOp) { update(b, op, b.i32(1), /*adds=*/true, gpu); });
    op->erase();
  });
}

} // namespace mlac
