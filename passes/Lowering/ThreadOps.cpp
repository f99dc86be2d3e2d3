#include "passes/Lowering/Scalars.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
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

static void tally(Emitter &b, Value entry, const GpuTarget *gpu) {
  if (gpu)
    return gpu->addToShared(b, entry, b.i32(1));
  LLVM::StoreOp::create(
      b, b.add(LLVM::LoadOp::create(b, b.getI32Type(), entry), 1), entry);
}

void lowerThreadOps(func::FuncOp function, const GpuTarget *gpu) {
  function.walk([&](Operation *op) {
    if (!isa<ExchangeOp, GetOp, SetOp, SyncOp, TableOp, TallyOp, ThreadIdOp>(
            op))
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
        .Case([&](TallyOp) { tally(b, locateEntry(b, op), gpu); });
    op->erase();
  });
}

} // namespace mlac
