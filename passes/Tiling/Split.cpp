#include "dialect/MLA/MLA.h"
#include "passes/Kernels.h"
#include "passes/Passes.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_SPLIT
#include "passes/Passes.h.inc"

/// The tiles whose columns line up with those of `seed`.
static DenseSet<Value> findAlignedTiles(KernelOp kernel, Value seed) {
  llvm::EquivalenceClasses<Value> aligned;
  auto tie = [&](Value a, Value b) { aligned.unionSets(a, b); };
  forEachForwardedTile(kernel, tie);
  kernel.walk([&](Operation *op) {
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](MapOp map) {
          for (Value tile : map.getTiles())
            tie(tile, map);
        })
        .Case([&](DecodeOp decode) { tie(decode.getPacked(), decode); })
        .Case([&](mla::AccumulateOp accumulate) {
          tie(accumulate.getAcc(), accumulate);
          tie(accumulate.getValues(), accumulate);
        })
        .Case([&](ContractOp contract) {
          tie(contract.getRhs(),
              contract.getTransposed() ? Value(contract.getLhs()) : contract);
          if (contract.getAcc())
            tie(contract.getAcc(), contract);
        });
  });
  return {llvm::from_range, aligned.members(seed)};
}

namespace {

class Splitter {
public:
  Splitter(ArrayRef<StringAttr> names, ArrayRef<int64_t> starts,
           DenseSet<Value> tiles)
      : names(names), starts(starts), tiles(std::move(tiles)),
        parts(names.size()) {}

  LogicalResult run(KernelOp kernel);

private:
  LogicalResult splitBlock(Block &block);
  LogicalResult splitLoop(scf::ForOp loop);
  LogicalResult splitOp(Operation *op);
  LogicalResult narrow(Operation *original, size_t part);

  bool isSplit(Value value) const { return tiles.contains(value); }
  bool touchesSplitTile(Operation *root) const;
  /// `values`, with each split tile's parts in its place.
  SmallVector<Value> expand(ValueRange values) const;
  /// The reverse: gives each of `values` its parts among `expanded`.
  void bind(ValueRange values, ValueRange expanded);

  ArrayRef<StringAttr> names;
  ArrayRef<int64_t> starts;
  DenseSet<Value> tiles;
  SmallVector<IRMapping> parts;
  SmallVector<Operation *> replaced;
};

} // namespace

LogicalResult Splitter::run(KernelOp kernel) {
  if (failed(splitBlock(*kernel.getBody())))
    return failure();
  for (Operation *op : replaced)
    op->dropAllReferences();
  for (Operation *op : replaced)
    op->erase();
  return success();
}

bool Splitter::touchesSplitTile(Operation *root) const {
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

SmallVector<Value> Splitter::expand(ValueRange values) const {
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

void Splitter::bind(ValueRange values, ValueRange expanded) {
  auto next = expanded.begin();
  for (Value value : values) {
    if (!isSplit(value))
      value.replaceAllUsesWith(*next++);
    else
      for (IRMapping &part : parts)
        part.map(value, *next++);
  }
}

LogicalResult Splitter::splitBlock(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block.without_terminator())) {
    if (!touchesSplitTile(&op))
      continue;
    auto loop = dyn_cast<scf::ForOp>(op);
    if (failed(loop ? splitLoop(loop) : splitOp(&op)))
      return failure();
    replaced.push_back(&op);
  }
  return success();
}

LogicalResult Splitter::splitLoop(scf::ForOp loop) {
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

LogicalResult Splitter::splitOp(Operation *op) {
  OpBuilder b(op);
  Operation *previous = nullptr;
  for (auto [index, part] : llvm::enumerate(parts)) {
    Operation *copy = b.clone(*op, part);
    size_t number = index;
    if (op->walk([&](Operation *inner) {
            return WalkResult(narrow(inner, number));
          }).wasInterrupted())
      return failure();
    if (auto stage = dyn_cast<StageOp>(copy))
      stage.setName((stage.getName() + "." + names[index].getValue()).str());

    // A result that is not split is a sum over the columns, part by part.
    for (OpResult result : op->getResults()) {
      if (isSplit(result))
        continue;
      auto sum = getStagedOp<ContractOp>(part.lookup(Value(result)));
      if (!sum)
        return op->emitOpError("cannot be split: a result is neither split nor "
                               "a contraction over the split columns");
      if (previous)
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

/// Makes the copy of `original` work on its part's columns.
LogicalResult Splitter::narrow(Operation *original, size_t part) {
  Operation *op = parts[part].lookup(original);
  int64_t start = starts[part];
  for (auto [whole, result] :
       llvm::zip(original->getResults(), op->getResults())) {
    if (!isSplit(whole))
      continue;
    auto type = getTileType(whole.getType());
    int64_t end =
        part + 1 < starts.size() ? starts[part + 1] : type.getDimSize(1);
    RankedTensorType narrow = type.clone({type.getDimSize(0), end - start});
    if (auto packed = dyn_cast<PackedType>(whole.getType()))
      result.setType(PackedType::get(op->getContext(), narrow,
                                     packed.getFormat(),
                                     packed.getFirstColumn() + start));
    else
      result.setType(narrow);
  }

  Emitter b(op->getLoc(), op);
  auto moveOrigin = [&](const MutableOperandRange &origin) {
    OpOperand &column = origin[origin.size() - 1];
    column.set(b.add(column.get(), start));
  };
  if (auto gather = dyn_cast<GatherOp>(op);
      gather && isSplit(original->getResult(0)))
    moveOrigin(gather.getOriginMutable());
  if (auto scatter = dyn_cast<ScatterOp>(op);
      scatter && isSplit(original->getOperand(0)))
    moveOrigin(scatter.getOriginMutable());
  if (auto map = dyn_cast<MapOp>(original); map && isSplit(map))
    if (!map.getColumns().empty() || !map.getBody()->getArgument(1).use_empty())
      return map.emitOpError("cannot be split: it depends on the column");
  if (isa<ReduceOp>(op) && isSplit(original->getOperand(0)))
    return op->emitOpError("cannot be split: it needs whole rows");
  return success();
}

static LogicalResult split(KernelOp kernel, ScheduleAttr schedule) {
  ArrayRef<StringAttr> names = schedule.getSplit();
  if (names.empty())
    return success();
  SmallVector<mla::AccumulateOp> seeds = collect<mla::AccumulateOp>(kernel);
  if (seeds.empty())
    return kernel.emitError("the schedule splits, but nothing is accumulated");

  // Parts are whole granules, the wider ones first, since the last one also
  // takes the rest of the key.
  int64_t width = getShape(seeds.front()).column(), count = names.size();
  int64_t granules = width / mla::kWidthGranule;
  if (granules < count)
    return kernel.emitError()
           << "cannot split " << width << " columns into " << count
           << " parts of at least " << mla::kWidthGranule;
  SmallVector<int64_t> starts;
  for (int64_t part : llvm::seq(count))
    starts.push_back(llvm::divideCeil(granules * part, count) *
                     mla::kWidthGranule);
  return Splitter(names, starts, findAlignedTiles(kernel, seeds.front()))
      .run(kernel);
}

namespace {

struct SplitPass : impl::SplitBase<SplitPass> {
  void runOnOperation() override {
    if (failed(forEachScheduledKernel(getOperation(), split)))
      return signalPassFailure();
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace mlac
