// Moves each row-wise op into a row program: the epilogue of the reduction that
// it reads, a program that reads it, or else an `mla.map_rows` of its own.

#include "dialect/MLA/RowProgram.h"
#include "dialect/MLA/Scores.h"
#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "passes/Passes.h"
#include "passes/Prepare/Program.h"
#include "passes/Prepare/RowExpression.h"
#include "passes/Support/Kernels.h"
#include "llvm/Support/DebugLog.h"
#include "llvm/Support/FormatVariadic.h"

#define DEBUG_TYPE "mla-fuse"

using namespace mlir;

namespace mlac {

#define GEN_PASS_DEF_FUSE
#include "passes/Passes.h.inc"

static ShapedType getType(Value tensor) {
  return cast<ShapedType>(tensor.getType());
}

/// For rows like the first `rank` axes of `tensor`.
static RowContext getContext(Value tensor, int64_t rank) {
  return {llvm::filter_to_vector(llvm::seq(rank), [&](int64_t axis) {
    return getType(tensor).getDimSize(axis) != 1;
  })};
}

/// Whether something needs all of `tensor`, and cannot compute its own rows.
static bool isNeededWhole(Value tensor) {
  return !llvm::all_of(tensor.getUsers(), isRowWise);
}

static void eraseUnused(func::FuncOp program) {
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(program.front())))
    if (op.use_empty() && (isRowWise(&op) || mla::isScalarOp(&op)))
      op.erase();
}

/// A constant that stands for a row's vector must not become a tensor in
/// memory.
static void sinkRowConstants(func::FuncOp program) {
  for (auto constant : program.front().getOps<arith::ConstantOp>())
    if (mla::isFeatureVector(constant))
      for (OpOperand &use : llvm::make_early_inc_range(constant->getUses()))
        if (mla::isOfRowVector(use))
          use.set(OpBuilder(use.getOwner()).clone(*constant)->getResult(0));
}

//===- Checks -------------------------------------------------------------===//

/// A row program checks what it reads against its rows. That leaves the axes
/// that `op` reduces, and the operands that it does not read.
static void requireShapes(Emitter &b, Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured)
    return;
  for (auto [loop, kind] :
       llvm::enumerate(structured.getIteratorTypesArray())) {
    bool isReduced = kind == utils::IteratorType::reduction;
    Value expected;
    for (OpOperand &operand : op->getOpOperands()) {
      std::optional<unsigned> axis =
          structured.getMatchingIndexingMap(&operand).getResultPosition(
              b.getAffineDimExpr(loop));
      if (!axis)
        continue;
      Value found = emitSize(b, operand.get(), *axis);
      if (!expected)
        expected = found;
      else if (isReduced || !structured.payloadUsesValueFromOperand(&operand))
        tile::RequireOp::create(
            b, b.equal(found, expected),
            llvm::formatv("'{0}' {1} axes of sizes {{0} and {{1} together",
                          op->getName(), isReduced ? "reduces" : "maps")
                .str(),
            ValueRange{expected, found});
    }
  }
}

/// Asks for sizes of the tensors that fusion will leave.
static void resolveSizes(func::FuncOp program) {
  Emitter b(program.getLoc(), program.getContext());
  for (Operation *op : collect<Operation *>(program)) {
    b.setLoc(op->getLoc());
    b.setInsertionPoint(op);
    if (auto dim = dyn_cast<tensor::DimOp>(op);
        dim && dim.getSource().getDefiningOp()) {
      dim.replaceAllUsesWith(
          emitSize(b, dim.getSource(), *dim.getConstantIndex()));
      dim.erase();
    } else if (auto check = dyn_cast<cf::AssertOp>(op)) {
      tile::RequireOp::create(b, check.getArg(), check.getMsg(), ValueRange());
      check.erase();
    } else if (isRowWise(op)) {
      requireShapes(b, op);
    }
  }
}

//===- Epilogues ----------------------------------------------------------===//

/// Moves the ops after `op` that `values` need to before it. Fails, moving
/// none, if one of them needs `op` or has effects.
static LogicalResult hoistAbove(Operation *op, ArrayRef<Value> values) {
  SetVector<Operation *> late;
  auto add = [&](Value value) {
    Operation *source = value.getDefiningOp();
    if (source && source->getBlock() == op->getBlock() &&
        !source->isBeforeInBlock(op))
      late.insert(source);
  };
  llvm::for_each(values, add);
  for (size_t seen = 0; seen < late.size();) {
    Operation *source = late[seen++];
    if (source == op || !isMemoryEffectFree(source))
      return failure();
    source->walk(
        [&](Operation *inner) { llvm::for_each(inner->getOperands(), add); });
  }
  if (llvm::any_of(late,
                   [](Operation *own) { return !mla::isScalarOp(own); }) &&
      holds<mla::StoreKVOp>(op->getParentOp()))
    return failure();
  for (Operation *own : topologicalSort(late))
    own->moveBefore(op);
  return success();
}

/// A copy of `op` that also gives `results`, whose rows its epilogue has
/// computed as `values`.
static void addResults(mla::OnlineReduceOp op, ValueRange values,
                       ValueRange results) {
  op.getEpilogue().front().getTerminator()->insertOperands(op.getNumResults(),
                                                           values);
  SmallVector<Type> types(op.getResultTypes());
  llvm::append_range(types, results.getTypes());
  OperationState state(op.getLoc(), op->getName(), op->getOperands(), types,
                       op->getAttrs());
  for (Region *region : op.getRegions())
    state.addRegion()->takeBody(*region);
  Operation *wider = OpBuilder(op).create(state);
  op.replaceAllUsesWith(wider->getResults().drop_back(results.size()));
  for (auto [result, own] :
       llvm::zip(results, wider->getResults().take_back(results.size())))
    Value(result).replaceAllUsesWith(own);
  op.erase();
}

/// Whether a feature depends on more than its neighbour.
static bool combinesColumns(Region &program) {
  return llvm::any_of(program.getOps(), [](Operation &op) {
    auto swap = dyn_cast<mla::SwapFeaturesOp>(op);
    return isa<mla::ReduceOp>(op) || (swap && swap.getDistance() > 1);
  });
}

/// Has the epilogue of `op` compute `consumer`, which reads `tensor` or gives
/// it.
static LogicalResult fuseIntoEpilogue(mla::OnlineReduceOp op,
                                      Operation *consumer, Value tensor) {
  int64_t rank = op.getRowRank(), width = op.getComputation().valueWidth;
  ShapedType type = getType(tensor);
  if (type.getRank() != rank && (type.getRank() != rank + 1 || op.isPadded() ||
                                 type.getShape().back() != width))
    return failure();
  RowContext context = getContext(op.getQuery(), rank);
  context.isColumnLocal = true;
  Read read = Read::ofRows(tensor, rank);
  auto isOwn = [&](const Read &leaf) {
    return leaf.tensor.getDefiningOp() == op &&
           leaf == Read::ofRows(leaf.tensor, rank);
  };
  if (llvm::none_of(findLeaves(read, context), isOwn))
    return failure();

  // The ops go into a block of their own until it is known that they can stay.
  Block &epilogue = op.getEpilogue().front();
  Region trial(op->getParentOp());
  Emitter b(consumer->getLoc(), op.getContext());
  b.createBlock(&trial);
  RowExpression expression(b, context);
  for (auto [result, value] :
       llvm::zip(op.getResults(), mla::getYielded(epilogue)))
    expression.provide(Read::ofRows(result, rank), value);
  SmallVector<Value> values{expression.get(read)};
  if (auto quantize = dyn_cast<mla::QuantizeOp>(consumer))
    values = emitQuantize(b, quantize, values.front());
  // Under some schedules such rows pass through shared memory, to bring their
  // columns together. That has room only for 16-bit elements.
  auto isWideRow = [&](Value value) {
    return value.getParentBlock() == &epilogue && mla::isFeatureVector(value) &&
           getType(value).getElementType().isF32();
  };
  SmallVector<Value> used;
  trial.walk([&](Operation *inner) {
    llvm::append_range(used, inner->getOperands());
  });
  if ((combinesColumns(trial) && llvm::any_of(used, isWideRow)) ||
      failed(hoistAbove(op, used)))
    return failure();

  LDBG() << "fusing " << consumer->getName() << " into the epilogue at "
         << op.getLoc();
  epilogue.getOperations().splice(std::prev(epilogue.end()),
                                  trial.front().getOperations());
  addResults(op, values, consumer->getResults());
  consumer->erase();
  return success();
}

/// Tries the latest reduction first, which may then read the others' results.
static void fuseEpilogues(func::FuncOp program) {
  auto mayFuse = [](Operation *op) {
    return isRowWise(op) || isa<mla::QuantizeOp>(op);
  };
  for (Operation *consumer : llvm::filter_to_vector(
           llvm::reverse(llvm::make_pointer_range(program.front())), mayFuse)) {
    auto quantize = dyn_cast<mla::QuantizeOp>(consumer);
    if (consumer->use_empty()) {
      if (isRowWise(consumer))
        consumer->erase();
      continue;
    }
    if (quantize ? !canQuantizeRows(quantize)
                 : !isNeededWhole(consumer->getResult(0)))
      continue;
    Value tensor = quantize ? consumer->getOperand(0) : consumer->getResult(0);
    auto reductions = collect<mla::OnlineReduceOp>(program);
    for (auto op : llvm::reverse(reductions))
      if (!op.getEpilogue().empty() && op->isBeforeInBlock(consumer) &&
          succeeded(fuseIntoEpilogue(op, consumer, tensor)))
        break;
  }
}

//===- Reads --------------------------------------------------------------===//

/// Has `op` compute the row that `row` reads, if nothing else needs the tensor.
static void fuseIntoRead(mla::OnlineReduceOp op, mla::RowOp row) {
  Value tensor = row.getTensor();
  bool isOnlyUser = llvm::all_of(tensor.getUsers(), [&](Operation *user) {
    return op->isAncestor(user) || isRowWise(user);
  });
  // A kernel of scores reads each query many times.
  if (!isOnlyUser || row.decodes() || !row.getIndices().empty() ||
      (row.hasFeatures() && (mla::ScoreOutput::of(op) || op.isPadded())))
    return;
  Read read{tensor};
  for (int64_t axis : row.getAxes())
    read.subscripts.push_back({Subscript::Row, axis});
  if (row.hasFeatures())
    read.subscripts.push_back({Subscript::Feature});
  RowContext context = getContext(op.getQuery(), op.getRowRank());
  context.isColumnLocal =
      row->getParentRegion() != &op.getPrologue() || !row.hasFeatures();
  if (!findOperandReads(read, context))
    return;

  // The rows need some tensor to take their shape from.
  if (tensor == op.getQuery()) {
    SmallVector<Read> leaves = findLeaves(read, context);
    auto *shaped = llvm::find_if(leaves, [&](const Read &leaf) {
      return leaf.subscripts == read.subscripts;
    });
    if (shaped == leaves.end())
      return;
    op.getQueryMutable().assign(shaped->tensor);
  }
  LDBG() << "fusing " << tensor.getDefiningOp()->getName()
         << " into its reader at " << op.getLoc();
  Emitter b(row.getLoc(), row);
  row.getValue().replaceAllUsesWith(RowExpression(b, context).get(read));
  row.erase();
}

//===- Kernels of their own -----------------------------------------------===//

static LogicalResult giveOwnKernel(Operation *op) {
  Value tensor = op->getResult(0);
  ShapedType type = getType(tensor);
  if (type.getRank() == 0 || type.getElementType().isInteger(1) ||
      type.getElementType().isIndex())
    return op->emitOpError()
           << "cannot be fused, and a kernel cannot write " << type;
  auto getOwnContext = [&](int64_t rank) {
    RowContext context = getContext(tensor, rank);
    context.allowsLoops = true;
    return context;
  };
  int64_t rank = type.getRank() - 1;
  if (rank == 0 ||
      !(isFeatureWidth(type.getShape().back()) || isa<mla::RopeOp>(op)) ||
      !findOperandReads(Read::ofRows(tensor, rank), getOwnContext(rank)))
    ++rank;
  Read read = Read::ofRows(tensor, rank);
  if (!findOperandReads(read, getOwnContext(rank)))
    return op->emitOpError("cannot be compiled for tensors of these types");

  LDBG() << op->getName() << " at " << op->getLoc()
         << " gets a kernel of its own";
  Emitter b(op->getLoc(), op);
  auto sizes = llvm::map_to_vector(
      llvm::seq(rank), [&](int64_t axis) { return emitSize(b, tensor, axis); });
  auto map = mla::MapRowsOp::create(b, type, sizes);
  b.createBlock(&map.getRegion());
  mla::YieldOp::create(b, RowExpression(b, getOwnContext(rank)).get(read));
  op->replaceAllUsesWith(map);
  return success();
}

static LogicalResult fuse(func::FuncOp program) {
  sinkRowConstants(program);
  resolveSizes(program);
  fuseEpilogues(program);
  // Later ops go first, so each knows whether its result is needed whole.
  for (Operation *op : llvm::to_vector(
           llvm::reverse(llvm::make_pointer_range(program.front())))) {
    if (auto reduce = dyn_cast<mla::OnlineReduceOp>(op))
      for (mla::RowOp row : collect<mla::RowOp>(reduce))
        fuseIntoRead(reduce, row);
    if (!isRowWise(op))
      continue;
    if (!op->use_empty() && failed(giveOwnKernel(op)))
      return failure();
    op->erase();
  }
  eraseUnused(program);
  return success();
}

namespace {

struct FusePass : impl::FuseBase<FusePass> {
  void transform() override {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (isProgram(function) &&
          (failed(verifyProgram(function)) || failed(fuse(function))))
        return signalPassFailure();
  }
};

} // namespace
} // namespace mlac
