#include "passes/Lowering/Scalars.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "passes/Kernels.h"
#include "passes/Lanes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

LogicalResult verifyArguments(KernelOp kernel) {
  for (Type type : kernel.getArgumentTypes())
    if (!isa<MemRefType>(type) && !type.isIntOrIndexOrFloat())
      return kernel.emitOpError("can take only memrefs and scalars, but found ")
             << type;
  return success();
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
  auto load = [&](OpBuilder &, Location) {
    scf::YieldOp::create(
        b,
        memref::LoadOp::create(b, op.getTensor(), op.getIndices()).getResult());
  };
  auto zero = [&](OpBuilder &, Location) {
    scf::YieldOp::create(b, b.constant(op.getType(), 0));
  };
  return scf::IfOp::create(b, inRange, load, zero).getResult(0);
}

static SmallVector<Value> inlineRegion(Emitter &b, SeekOp op, Value index) {
  IRMapping mapping;
  mapping.map(op.getBody()->getArgument(0), index);
  for (Operation &inner : op.getBody()->without_terminator())
    b.clone(inner, mapping);
  return llvm::map_to_vector(
      op.getBody()->getTerminator()->getOperands(),
      [&](Value value) { return mapping.lookupOrDefault(value); });
}

/// Each trip gives every lane a few indices, whose loads overlap.
static ValueRange lowerSeek(Emitter &b, SeekOp op, const GpuTarget *gpu) {
  int64_t lanes = gpu ? gpu->getLimits().warpSize : 1, perLane = gpu ? 4 : 1;
  Value lane = gpu ? gpu->getLaneId(b) : b.i32(0);
  Lanes warp{b, lanes, lane};
  SmallVector<Value> initial{op.getStart()};
  llvm::append_range(initial, op.getInitial());
  return b.repeat(initial, [&](MutableArrayRef<Value> state) {
    // For each index: 1 and the region's values, or zeros if it is past the
    // end.
    SmallVector<SmallVector<Value>> terms;
    Value own = b.i32(0);
    for (int64_t number : llvm::seq(perLane)) {
      Value index = b.add(b.add(state[0], b.mul(lane, perLane)), number);
      SmallVector<Value> &term = terms.emplace_back(1, b.i32(1));
      term.append(inlineRegion(b, op, index));
      for (Value &value : term)
        value = b.select(b.less(index, op.getEnd()), value, 0);
      own = b.add(own, term[1]);
    }
    if (Value target = op.getTarget()) {
      Value sum = b.add(state[1], warp.scan(own).before);
      for (SmallVector<Value> &term : terms) {
        sum = b.add(sum, term[1]);
        for (Value &value : term)
          value = b.select(b.atLeast(target, sum), value, 0);
      }
    }
    Value full = b.add(state[0], lanes * perLane);
    for (auto [which, sum] : llvm::enumerate(state)) {
      Value added = b.i32(0);
      for (ArrayRef<Value> term : terms)
        added = b.add(added, term[which]);
      sum = b.add(sum, warp.scan(added).total);
      if (gpu)
        sum = gpu->makeUniform(b, sum);
    }
    return b.bitAnd(b.equal(state[0], full), b.less(full, op.getEnd()));
  });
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
  function.walk([&](SeekOp op) {
    Emitter b(op.getLoc(), op);
    op->replaceAllUsesWith(lowerSeek(b, op, gpu));
    op.erase();
  });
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
  lowerThreadOps(function, gpu);
  if (gpu) {
    function.walk(markAsGlobal<memref::LoadOp>);
    function.walk(markAsGlobal<memref::StoreOp>);
  }
}

} // namespace mlac
