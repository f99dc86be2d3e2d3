#include "passes/Schedule/TileParts.h"

#include "passes/Support/Diagnostics.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/Stages.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {
namespace {

class PartBuilder {
public:
  PartBuilder(ArrayRef<StringAttr> names, const DenseSet<Value> &tiles,
              NarrowFn narrow)
      : names(names), tiles(tiles), narrow(narrow), parts(names.size()) {}

  LogicalResult run(KernelOp kernel);

private:
  LogicalResult splitBlock(Block &block);
  LogicalResult splitLoop(scf::ForOp loop);
  LogicalResult splitOp(Operation *op);

  bool isSplit(Value value) const { return tiles.contains(value); }
  bool touchesSplitTile(Operation *root) const;
  /// `values`, with each split tile's parts in its place.
  SmallVector<Value> expand(ValueRange values) const;
  /// The reverse: gives each of `values` its parts among `expanded`.
  void bind(ValueRange values, ValueRange expanded);

  ArrayRef<StringAttr> names;
  const DenseSet<Value> &tiles;
  NarrowFn narrow;
  SmallVector<IRMapping> parts;
  SmallVector<Operation *> replaced;
};

} // namespace

LogicalResult PartBuilder::run(KernelOp kernel) {
  if (failed(splitBlock(*kernel.getBody())))
    return failure();
  for (Operation *op : replaced)
    op->dropAllReferences();
  for (Operation *op : replaced)
    op->erase();
  return success();
}

bool PartBuilder::touchesSplitTile(Operation *root) const {
  auto isSplit = [&](Value value) { return this->isSplit(value); };
  return root
      ->walk([&](Operation *op) {
        return llvm::any_of(op->getOperands(), isSplit) ||
                       llvm::any_of(op->getResults(), isSplit)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

SmallVector<Value> PartBuilder::expand(ValueRange values) const {
  SmallVector<Value> expanded;
  for (Value value : values) {
    if (!isSplit(value))
      expanded.push_back(value);
    else
      for (const IRMapping &part : parts)
        expanded.push_back(part.lookup(value));
  }
  return expanded;
}

void PartBuilder::bind(ValueRange values, ValueRange expanded) {
  auto next = expanded.begin();
  for (Value value : values) {
    if (!isSplit(value))
      value.replaceAllUsesWith(*next++);
    else
      for (IRMapping &part : parts)
        part.map(value, *next++);
  }
}

/// A stage that is empty because nothing uses the result that it would write. A
/// schedule may still name its parts.
static bool isEmptyStage(Operation &op) {
  auto stage = dyn_cast<StageOp>(op);
  return stage && stage->getNumResults() == 0 && isIdle(stage);
}

LogicalResult PartBuilder::splitBlock(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block.without_terminator())) {
    if (auto items = dyn_cast<ForEachItemOp>(op)) {
      if (failed(splitBlock(items.getItem().front())))
        return failure();
      continue;
    }
    if (!touchesSplitTile(&op) && !isEmptyStage(op))
      continue;
    auto loop = dyn_cast<scf::ForOp>(op);
    if (failed(loop ? splitLoop(loop) : splitOp(&op)))
      return failure();
    replaced.push_back(&op);
  }
  return success();
}

LogicalResult PartBuilder::splitLoop(scf::ForOp loop) {
  Emitter b(loop.getLoc(), loop);
  auto wider = scf::ForOp::create(b, loop.getLowerBound(), loop.getUpperBound(),
                                  loop.getStep(), expand(loop.getInitArgs()));
  Block &body = *wider.getBody();
  body.clear();
  body.getOperations().splice(body.end(), loop.getBody()->getOperations());
  loop.getInductionVar().replaceAllUsesWith(wider.getInductionVar());
  bind(loop.getRegionIterArgs(), wider.getRegionIterArgs());
  bind(loop.getResults(), wider.getResults());
  if (failed(splitBlock(body)))
    return failure();
  Operation *yield = body.getTerminator();
  yield->setOperands(expand(yield->getOperands()));
  return success();
}

/// The matmul that gives a stage's `result`, or those that a branch chooses
/// from.
static SmallVector<ContractOp> findSums(Value result) {
  if (auto sum = getStagedOp<ContractOp>(result))
    return {sum};
  SmallVector<ContractOp> sums;
  if (auto branch = getStagedOp<scf::IfOp>(result);
      branch && branch.getNumResults() == 1)
    for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
      sums.push_back(yield.getOperand(0).getDefiningOp<ContractOp>());
  return llvm::is_contained(sums, nullptr) ? SmallVector<ContractOp>() : sums;
}

LogicalResult PartBuilder::splitOp(Operation *op) {
  OpBuilder b(op);
  Operation *previous = nullptr;
  for (auto [index, part] : llvm::enumerate(parts)) {
    Operation *copy = b.clone(*op, part);
    size_t number = index;
    if (op->walk([&](Operation *inner) {
            return WalkResult(
                narrow(inner, parts[number].lookup(inner), number));
          }).wasInterrupted())
      return failure();
    if (auto stage = dyn_cast<StageOp>(copy))
      stage.setName((stage.getName() + "." + names[index].getValue()).str());

    // A result that is not split is a sum over the columns, part by part.
    for (OpResult result : op->getResults()) {
      if (isSplit(result))
        continue;
      SmallVector<ContractOp> sums = findSums(part.lookup(Value(result)));
      if (sums.empty())
        return emitStageError(op)
               << "cannot be split: a result is neither split nor "
                  "a contraction over the split columns";
      if (previous)
        for (ContractOp sum : sums)
          sum.getAccMutable().assign(
              previous->getResult(result.getResultNumber()));
      part.erase(Value(result));
    }
    previous = copy;
  }
  for (OpResult result : op->getResults())
    if (!isSplit(result))
      result.replaceAllUsesWith(previous->getResult(result.getResultNumber()));
  return success();
}

LogicalResult splitTiles(KernelOp kernel, ArrayRef<StringAttr> names,
                         const DenseSet<Value> &tiles, NarrowFn narrow) {
  return PartBuilder(names, tiles, narrow).run(kernel);
}

} // namespace mlac
