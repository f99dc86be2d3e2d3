// The host's lowering: each tile is a buffer on the stack, and each op a loop
// nest that LLVM vectorizes. The runtime's threads divide the blocks among
// them.

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/Lowering/CPU/HostProduct.h"
#include "passes/Lowering/CPU/HostSegment.h"
#include "passes/Lowering/Decode.h"
#include "passes/Lowering/RowAddresses.h"
#include "passes/Lowering/Scalars.h"
#include "passes/Passes.h"
#include "passes/Support/Kernels.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_LOWERTOLOOPS
#include "passes/Passes.h.inc"

namespace {

class LoopLowering {
public:
  explicit LoopLowering(func::FuncOp function)
      : function(function), b(function.getLoc(), function.getContext()) {}

  LogicalResult run();

private:
  LogicalResult lowerBlock(Block &block);
  LogicalResult lowerLoop(scf::ForOp loop);
  LogicalResult lowerOther(Operation *op);
  void lower(MapOp op);
  void lower(ReduceOp op);
  void lower(FoldOp op);
  void lower(RepeatOp op) {
    moveColumns(op, [&](Value column) { return b.div(column, op.getGroup()); });
  }
  void lower(SwapColumnsOp op) {
    moveColumns(
        op, [&](Value column) { return b.bitXor(column, op.getDistance()); });
  }
  void lower(SliceOp op) {
    moveColumns(op, [&](Value column) { return b.add(column, op.getStart()); });
  }
  /// Fills the result of `op` from the `source` of each column in its operand.
  void moveColumns(Operation *op, function_ref<Value(Value)> source) {
    forEachElement(op->getResult(0), [&](ValueRange at) {
      store(load(op->getOperand(0), {at[0], source(at[1])}), op->getResult(0),
            at);
    });
  }
  void lower(ContractOp op);
  void lower(GatherOp op);
  void lower(ScatterOp op);
  void lower(ScatterAddOp op);
  /// Rows are fetched as they are decoded, and the host prefetches by itself.
  void lower(FetchOp) {}
  LogicalResult lowerDecode(DecodeOp decode);
  void lower(PrefetchOp) {}

  /// The tile's buffer, allocated on first use.
  Value getBuffer(Value tile);
  Value load(Value tile, ValueRange at) {
    return memref::LoadOp::create(b, getBuffer(tile), at);
  }
  void store(Value element, Value tile, ValueRange at) {
    memref::StoreOp::create(b, element, getBuffer(tile), at);
  }
  void forEachElement(Value tile, function_ref<void(ValueRange)> body) {
    ArrayRef<int64_t> shape = cast<ShapedType>(tile.getType()).getShape();
    emitLoops(b, shape, SmallVector<int64_t>(shape.size(), 1), body);
  }
  void copy(Value from, Value to) {
    forEachElement(from, [&](ValueRange at) { store(load(from, at), to, at); });
  }

  /// Calls `body` with each place in `tile` whose row is listed, and its place
  /// in the op's tensor, and `skipped` with the other places.
  template <typename OpT>
  void forEachListed(OpT op, Value tile,
                     function_ref<void(ValueRange, ValueRange)> body,
                     function_ref<void(ValueRange)> skipped);

  func::FuncOp function;
  Emitter b;
  DenseMap<Value, Value> buffers;
  SmallVector<Operation *> replaced;
};

} // namespace

Value LoopLowering::getBuffer(Value tile) {
  constexpr int64_t kCacheLine = 64;
  Value &buffer = buffers[tile];
  if (!buffer) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(&function.front());
    RankedTensorType type = getTileType(tile.getType());
    buffer = memref::AllocaOp::create(
        b, MemRefType::get(type.getShape(), type.getElementType()),
        b.getI64IntegerAttr(kCacheLine));
  }
  return buffer;
}

void LoopLowering::lower(MapOp op) {
  forEachElement(op, [&](ValueRange at) {
    SmallVector<Value> arguments =
        llvm::map_to_vector(at, [&](Value index) { return b.toI32(index); });
    for (Value tile : op.getTiles())
      arguments.push_back(load(tile, at));
    for (Value vector : op.getRows())
      arguments.push_back(load(vector, at[0]));
    for (Value vector : op.getColumns())
      arguments.push_back(load(vector, at[1]));
    store(op.inlineElement(b, arguments), op, at);
  });
}

void LoopLowering::lower(ReduceOp op) {
  forEachElement(op, [&](ValueRange at) {
    Value start = at.size() > 1 ? b.mul(at[1], op.getGroup()) : b.index(0);
    auto combine = [&](Value column, Emitter::State partial) {
      partial[0] = op.combine(
          b, partial[0], load(op.getTile(), {at[0], b.add(column, start)}));
    };
    store(b.loop(b.index(1), op.getGroup(), 1,
                 load(op.getTile(), {at[0], start}), combine)
              .front(),
          op, at);
  });
}

void LoopLowering::lower(FoldOp op) {
  forEachElement(op, [&](ValueRange at) { store(b.f32(0), op, at); });
  forEachElement(op.getTile(), [&](ValueRange at) {
    SmallVector<Value> to{b.div(at[0], op.getGroup()), at[1]};
    store(math::FmaOp::create(b, load(op.getWeights(), at[0]),
                              load(op.getTile(), at), load(op, to)),
          op, to);
  });
}

void LoopLowering::lower(ContractOp op) {
  Value lhs = getBuffer(op.getLhs()), rhs = getBuffer(op.getRhs());
  Value acc = op.getAcc() ? getBuffer(op.getAcc()) : Value();
  emitHostProduct(b, op, lhs, rhs, acc, getBuffer(op));
}

template <typename OpT>
void LoopLowering::forEachListed(
    OpT op, Value tile, function_ref<void(ValueRange, ValueRange)> body,
    function_ref<void(ValueRange)> skipped) {
  ArrayRef<int64_t> columns =
      cast<ShapedType>(tile.getType()).getShape().slice(1);
  forEachElement(op.getRows(), [&](ValueRange row) {
    auto forEachColumn = [&](Block *block,
                             function_ref<void(ValueRange)> inner) {
      b.setInsertionPointToStart(block);
      emitLoops(b, columns, 1, [&](ValueRange column) {
        inner(llvm::to_vector(llvm::concat<Value>(row, column)));
      });
    };
    Value listed = load(op.getRows(), row);
    auto branch = scf::IfOp::create(b, b.atLeast(listed, 0), bool(skipped));
    forEachColumn(branch.thenBlock(), [&](ValueRange at) {
      SmallVector<Value> indices(op.getOrigin());
      indices[op.getAxis()] = b.add(indices[op.getAxis()], b.toIndex(listed));
      if (op.getOuter())
        indices[op.getAxis() - 1] = b.add(indices[op.getAxis() - 1],
                                          b.toIndex(load(op.getOuter(), row)));
      if (!columns.empty())
        indices.back() = b.add(indices.back(), at[1]);
      Value isInRow = b.constant(b.getI1Type(), 1);
      if constexpr (!std::is_same_v<OpT, ScatterAddOp>)
        if (Value count = countRowColumns(b, op, getElementTypeOrSelf(tile)))
          isInRow = b.less(b.toI32(at[1]), count);
      if (!skipped || matchPattern(isInRow, m_One()))
        return b.when(isInRow, [&] { body(at, indices); });
      b.branch(isInRow, [&] { body(at, indices); }, [&] { skipped(at); });
    });
    if (skipped)
      forEachColumn(branch.elseBlock(), skipped);
  });
}

void LoopLowering::lower(GatherOp op) {
  Type element = op.getType().getElementType();
  RowAddresses rows(b, op, element);
  forEachListed(
      op, op,
      [&](ValueRange at, ValueRange indices) {
        if (element == getElementTypeOrSelf(op.getTensor()))
          return store(memref::LoadOp::create(b, op.getTensor(), indices), op,
                       at);
        Value address =
            rows.get(load(op.getRows(), at[0]),
                     op.getOuter() ? load(op.getOuter(), at[0]) : Value(),
                     at.size() > 1 ? b.toI32(at[1]) : b.i32(0), /*space=*/0);
        Value bits = LLVM::LoadOp::create(
            b, b.getIntegerType(element.getIntOrFloatBitWidth()), address);
        store(arith::BitcastOp::create(b, element, bits), op, at);
      },
      [&](ValueRange at) { store(b.constant(element, 0), op, at); });
}

LogicalResult LoopLowering::lowerDecode(DecodeOp decode) {
  auto op = decode.getPacked().getDefiningOp<FetchOp>();
  if (!op)
    return decode.emitOpError("must take its rows straight from a fetch");
  PackedType type = op.getType();
  Type element = type.getTile().getElementType();
  forEachElement(op.getRows(), [&](ValueRange at) {
    Value row = load(op.getRows(), at);
    Value outer = op.getOuter() ? load(op.getOuter(), at) : Value();
    auto forEachColumn = [&](int64_t first, int64_t count,
                             function_ref<Value(Value)> value) {
      emitLoops(b, count, 1, [&](ValueRange column) {
        store(value(b.toI32(column[0])), decode,
              {at[0], b.add(column[0], first)});
      });
    };
    auto decodeRow = [&](mla::FormatAttr format) {
      for (const Stretch &stretch : getSegmentRanges(type, format)) {
        HostSegment stored(b, op, format, stretch.segment, row, outer);
        forEachColumn(stretch.column, stretch.width, [&](Value column) {
          return b.convert(
              stored.decode(b.add(column, stretch.start), decode.getFactor()),
              element);
        });
      }
      int64_t stored = format.getWidth() - type.getFirstColumn();
      if (int64_t padding = getShape(op).column() - stored; padding > 0)
        forEachColumn(stored, padding,
                      [&](Value) { return b.constant(element, 0); });
      return SmallVector<Value>();
    };
    b.branch(
        b.atLeast(row, 0),
        [&] {
          switchOnFormat(b, type.getFormats(), op.getChoice(), decodeRow);
        },
        [&] {
          forEachColumn(0, getShape(op).column(),
                        [&](Value) { return b.constant(element, 0); });
        });
  });
  replaced.push_back(decode);
  return success();
}

void LoopLowering::lower(ScatterOp op) {
  forEachListed(
      op, op.getTile(),
      [&](ValueRange at, ValueRange indices) {
        memref::StoreOp::create(b, load(op.getTile(), at), op.getTensor(),
                                indices);
      },
      nullptr);
}

void LoopLowering::lower(ScatterAddOp op) {
  using enum LLVM::AtomicBinOp;
  forEachListed(
      op, op.getTile(),
      [&](ValueRange at, ValueRange indices) {
        Value value = load(op.getTile(), at);
        AtomicRMWOp::create(
            b, value.getType(), value.getType().isF32() ? fadd : add,
            LLVM::AtomicOrdering::monotonic, value, op.getTensor(), indices);
      },
      nullptr);
}

/// A carried tile has one buffer, which each iteration ends by overwriting.
LogicalResult LoopLowering::lowerLoop(scf::ForOp loop) {
  if (llvm::none_of(loop.getResultTypes(), getTileType))
    return lowerBlock(*loop.getBody());
  for (auto [argument, initial, next, result] :
       llvm::zip(loop.getRegionIterArgs(), loop.getInitArgs(),
                 loop.getYieldedValues(), loop.getResults())) {
    if (!isa<TensorType>(argument.getType()) || isa<BlockArgument>(next))
      return loop.emitError("a loop that carries tiles can carry only tiles "
                            "that it computes");
    copy(initial, argument);
    Value buffer = getBuffer(argument);
    buffers[result] = buffer;
  }
  auto plain = scf::ForOp::create(b, loop.getLowerBound(), loop.getUpperBound(),
                                  loop.getStep());
  Block &body = *plain.getBody();
  Block::OpListType &ops = loop.getBody()->getOperations();
  body.getOperations().splice(body.begin(), ops, ops.begin(),
                              std::prev(ops.end()));
  loop.getInductionVar().replaceAllUsesWith(plain.getInductionVar());
  if (failed(lowerBlock(body)))
    return failure();
  b.setInsertionPoint(body.getTerminator());
  for (auto [argument, next] :
       llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues()))
    copy(next, argument);
  replaced.push_back(loop);
  return success();
}

LogicalResult LoopLowering::lowerOther(Operation *op) {
  if (llvm::any_of(op->getResultTypes(),
                   llvm::IsaPred<TensorType, RingType, FutureType>) ||
      isa<ForEachItemOp, RoleOp>(op))
    return op->emitOpError("has no lowering for the host");
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (failed(lowerBlock(block)))
        return failure();
  return success();
}

LogicalResult LoopLowering::lowerBlock(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    b.setInsertionPoint(&op);
    b.setLoc(op.getLoc());
    LogicalResult result =
        llvm::TypeSwitch<Operation *, LogicalResult>(&op)
            .Case([&](scf::ForOp loop) { return lowerLoop(loop); })
            .Case([&](DecodeOp decode) { return lowerDecode(decode); })
            .Case<ContractOp, FetchOp, FoldOp, GatherOp, MapOp, PrefetchOp,
                  ReduceOp, RepeatOp, ScatterAddOp, ScatterOp, SliceOp,
                  SwapColumnsOp>([&](auto tiled) {
              lower(tiled);
              replaced.push_back(tiled);
              return success();
            })
            .Default([&](Operation *other) { return lowerOther(other); });
    if (failed(result))
      return failure();
  }
  return success();
}

LogicalResult LoopLowering::run() {
  for (StageOp stage : collect<StageOp>(function))
    stage.dissolve();
  if (failed(lowerBlock(function.front())))
    return failure();
  for (Operation *op : replaced)
    op->dropAllReferences();
  for (Operation *op : replaced)
    op->erase();

  unsigned count = function.getNumArguments();
  if (failed(function.insertArguments({count, count},
                                      {b.getI32Type(), b.getI32Type()}, {},
                                      {function.getLoc(), function.getLoc()})))
    return failure();
  b.setInsertionPointToStart(&function.front());
  lowerScalarOps(
      function,
      {function.getArgument(count), function.getArgument(count + 1), b.i32(0)},
      /*gpu=*/nullptr);
  eraseDeadOps(function);
  return success();
}

namespace {

struct LowerToLoopsPass : impl::LowerToLoopsBase<LowerToLoopsPass> {
  void transform() override {
    if (failed(forEachKernel(getOperation(), [](KernelOp kernel) {
          return failure(failed(verifyArguments(kernel)) ||
                         failed(LoopLowering(convertToFunction(kernel)).run()));
        })))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
