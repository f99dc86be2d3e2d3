#include "passes/Lowering/Scalars.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "passes/Support/Kernels.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// These may be merged, moved across a fence, or left to a copy engine.
static bool takesTensorAsConstant(Operation *op) {
  auto gather = dyn_cast<GatherOp>(op);
  return gather ? !gather.getCoherent()
                : isa<CopyOp, FetchOp, GatherScalesOp, LoadOp>(op);
}

static LogicalResult verifyReads(Value tensor) {
  auto users = tensor.getUsers();
  auto reader = llvm::find_if(users, takesTensorAsConstant);
  auto writer = llvm::find_if(
      users,
      llvm::IsaPred<AtomicRMWOp, ScatterAddOp, ScatterOp, memref::StoreOp>);
  if (reader == users.end() || writer == users.end())
    return success();
  InFlightDiagnostic error =
      reader->emitOpError("reads a tensor that its kernel writes; use "
                          "'memref.load', an atomic or a 'coherent' gather");
  error.attachNote(writer->getLoc()) << "it is written here";
  return error;
}

LogicalResult verifyArguments(KernelOp kernel) {
  for (Type type : kernel.getArgumentTypes())
    if (!isa<MemRefType>(type) && !type.isIntOrIndexOrFloat())
      return kernel.emitOpError("can take only memrefs and scalars, but found ")
             << type;
  return success(llvm::all_of(kernel.getArguments(), [](Value argument) {
    return !isa<MemRefType>(argument.getType()) ||
           succeeded(verifyReads(argument));
  }));
}

func::FuncOp convertToFunction(KernelOp kernel) {
  Emitter b(kernel.getLoc(), kernel);
  auto function =
      func::FuncOp::create(b, kernel.getName(), kernel.getFunctionType());
  function->setDiscardableAttrs(kernel->getDiscardableAttrDictionary());
  function.getBody().takeBody(kernel.getRegion());
  kernel.erase();
  function.front().getTerminator()->erase();
  b.setInsertionPointToEnd(&function.front());
  func::ReturnOp::create(b);
  return function;
}

static Value lowerLoad(Emitter &b, LoadOp op) {
  Value inRange = b.constant(b.getI1Type(), 1);
  for (auto [axis, index] : llvm::enumerate(op.getIndices()))
    inRange = b.bitAnd(
        b.inRange(index, b.createOrFold<memref::DimOp>(op.getTensor(), axis)),
        inRange);
  auto load = [&]() -> SmallVector<Value> {
    return {memref::LoadOp::create(b, op.getTensor(), op.getIndices())};
  };
  return b.choose(inRange, load, b.constant(op.getType(), 0)).front();
}

/// A generic access would be slower.
template <typename OpT>
static void markAsGlobal(OpT access) {
  Emitter b(access.getLoc(), access);
  MemRefType type =
      MemRefType::Builder(access.getMemRefType())
          .setMemorySpace(b.getI64IntegerAttr(GpuTarget::kGlobalSpace));
  access.getMemrefMutable().assign(
      memref::MemorySpaceCastOp::create(b, type, access.getMemref()));
}

void lowerScalarOps(func::FuncOp function, BlockNumbers block,
                    const GpuTarget *gpu) {
  function.walk([&](SeekOp op) { lowerSeek(op, gpu); });
  function.walk([&](Operation *op) {
    Emitter b(op->getLoc(), op);
    Value lowered =
        llvm::TypeSwitch<Operation *, Value>(op)
            .Case([&](BlockIdOp) { return block.id; })
            .Case([&](BlockCountOp) { return block.count; })
            .Case([&](BlockRankOp) { return block.rank; })
            .Case([&](CountTilesOp count) {
              return b.max(b.ceilDiv(count.getLength(), count.getSize()), 1);
            })
            .Case([&](LoadOp load) { return lowerLoad(b, load); })
            .Default(Value());
    if (!lowered)
      return;
    op->getResult(0).replaceAllUsesWith(lowered);
    op->erase();
  });
  lowerAtomics(function, gpu);
  lowerThreadOps(function, gpu);
  if (gpu) {
    function.walk(markAsGlobal<memref::LoadOp>);
    function.walk(markAsGlobal<memref::StoreOp>);
  }
}

} // namespace mlac
