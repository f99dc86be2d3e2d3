// The kernels that merge the states of split rows, and run their epilogue.

#include "dialect/MLA/RowProgram.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/Passes.h"
#include "passes/Support/Kernels.h"
#include "passes/Tiling/Keys.h"
#include "passes/Tiling/Partials.h"
#include "passes/Tiling/RowTiler.h"
#include "passes/Tiling/Work/Workload.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_TILEMERGES
#include "passes/Passes.h.inc"

namespace {

/// A block merges one small tile, and loads several of its partial states
/// (*parts*) at once.
struct MergeShape {
  int64_t rows, columns, partsAtOnce;

  /// Whole rows, for a few parts of each of many rows. Only a GPU needs to be
  /// told to overlap loads.
  static MergeShape getWide(int64_t width, const Target &target) {
    constexpr int64_t kLeastElements = 32 * mla::kWidthGranule;
    return {
        std::max<int64_t>(llvm::bit_floor(uint64_t(kLeastElements / width)), 4),
        width, target.asGpu() ? 4 : 1};
  }
  /// For many parts of a few rows, which must spread over the whole chip.
  static MergeShape getDeep() { return {4, mla::kWidthGranule, 16}; }
  /// For parts with scales, of which a tile can have one to a row. Each costs a
  /// register, so fewer blocks fit a processor, and they must be larger.
  static MergeShape getScaled(bool isDeep) {
    return {isDeep ? 8 : 32, mla::kWidthGranule, isDeep ? 16 : 4};
  }
};

/// One tile of one split unit. All numbers are i32.
class MergeTile {
public:
  /// The unit is in row `entry` of the table of splits, if that has one.
  MergeTile(Reader &reader, const Partials &partials, MergeShape shape,
            const SplitSizes &sizes, Value entry)
      : reader(reader), b(reader.b), op(reader.op), partials(partials),
        shape(shape), sizes(sizes), entry(entry) {}

  void emit(Value tile, const Target &target);

private:
  Value getField(SplitField field) {
    return memref::LoadOp::create(b, partials.splits,
                                  ValueRange{b.toIndex(entry), b.index(field)});
  }
  SmallVector<Value> loadState(Value part);
  Value loadColumn(Value tensor, Value rows, Value number);

  Reader &reader;
  Emitter &b;
  mla::OnlineReduceOp op;
  const Partials &partials;
  MergeShape shape;
  const SplitSizes &sizes;
  Value entry;
  /// The unit's first team, and the tile's first column, first row and rows.
  Value team, column, rowInUnit, validRows;
};

} // namespace

/// A state with no features counts as one granule.
static int64_t getStateWidth(mla::OnlineReduceOp op) {
  return std::max(mla::padWidth(op.getComputation().valueWidth),
                  mla::kWidthGranule);
}

/// If `loaded` is a tile times its rows' scales, and is only multiplied by its
/// rows' weights, scales the weights instead.
static void foldScalesIntoWeights(Emitter &b, Value loaded) {
  auto scaled = loaded.getDefiningOp<MapOp>();
  if (!scaled || scaled.getRows().empty() || !loaded.hasOneUse())
    return;
  OpOperand &use = *loaded.use_begin();
  auto user = dyn_cast<MapOp>(use.getOwner());
  if (!user)
    return;
  // The region's first arguments are the element's row and column.
  auto isFactor = [&](OpOperand &input) -> Operation * {
    Value element = user.getBody()->getArgument(2 + input.getOperandNumber());
    return element.hasOneUse() && element.use_begin()->getOperandNumber() < 2
               ? *element.user_begin()
               : nullptr;
  };
  Operation *product = isFactor(use);
  if (!isa_and_present<arith::MulFOp, math::FmaOp>(product))
    return;
  for (OpOperand &weights : user.getRowsMutable())
    if (isFactor(weights) == product) {
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPoint(user);
      weights.set(emitMap(b, getShape(loaded).row(),
                          {.tiles = {weights.get(), scaled.getRows().front()}},
                          [&](MapScalars in) { return b.mul(in[0], in[1]); }));
      use.set(scaled.getTiles().front());
      return scaled.erase();
    }
}

Value MergeTile::loadColumn(Value tensor, Value rows, Value number) {
  return emitMap(b, shape.rows, {.tiles = {rows}}, [&](MapScalars in) {
    return memref::LoadOp::create(b, tensor, toIndices(b, {in[0], number}));
  });
}

/// `part` counts teams from the unit's first, and on into the second slot.
SmallVector<Value> MergeTile::loadState(Value part) {
  Value first = b.add(b.mul(b.add(team, part), sizes.unitRows), rowInUnit);
  // Rows past the end repeat the last. The maximum shows LLVM that the gather
  // needs no guard.
  Value rows = emitVector(b, shape.rows, [&](Value index) {
    return b.max(b.add(first, b.min(index, b.sub(validRows, 1))), 0);
  });
  int64_t scalars = 0;
  const Partials::Vectors *vectors = partials.vectors.begin();
  return llvm::map_to_vector(op.getState(), [&](Value state) {
    if (!mla::isFeatureVector(state))
      return loadColumn(partials.scalars, rows, b.index(scalars++));
    auto [elements, scales] = *vectors++;
    Value stored = Rows{{b.index(0)}, rows, nullptr, 0}.gather(
        b, elements, b.toIndex(column), shape.columns);
    Value tile = emitRounded(b, stored, b.getF32Type());
    return scales
               ? emitScaledRows(b, tile,
                                loadColumn(scales, rows,
                                           b.div(column, mla::kWidthGranule)))
               : tile;
  });
}

void MergeTile::emit(Value tile, const Target &target) {
  Value parts = getField(Parts);
  team = getField(FirstTeam);
  if (reader.isRagged())
    reader.unpaddedRequests = getField(UnpaddedRequests);
  Sequence sequence(reader, getField(SequenceNumber));
  int64_t width = getStateWidth(op), columnTiles = width / shape.columns;
  column = b.mul(b.rem(tile, columnTiles), shape.columns);
  rowInUnit = b.mul(b.div(tile, columnTiles), shape.rows);
  Value firstRow = b.add(getField(FirstRow), rowInUnit);
  validRows = b.min(b.sub(getField(SequenceRows), firstRow),
                    b.sub(sizes.unitRows, rowInUnit));

  b.when(b.less(b.i32(0), b.min(parts, validRows)), [&] {
    sequence.rows = b.add(firstRow, validRows);
    RowTiler tiler(b, reader.scope, target);
    tiler.rows = sequence.getRows(firstRow, shape.rows,
                                  Keys(sequence, /*tokens=*/1).getKeyCount());
    tiler.pads = op.isPadded();
    tiler.columns = {width, shape.columns, column};
    auto mergePart = [&](Value part, Emitter::State state) {
      Block &merge = op.getMerge().front();
      SmallVector<Value> both(state);
      both.append(loadState(part));
      tiler.emitBlock(merge, both);
      for (auto [next, own] : llvm::zip(state, tiler.getYieldedTiles(merge)))
        next = emitComputed(b, own);
      for (Value loaded : ArrayRef(both).drop_front(state.size()))
        foldScalesIntoWeights(b, loaded);
    };
    // The part that begins the unit is in its team's second slot.
    ValueRange merged =
        b.loop(b.i32(1), parts, 1, loadState(sizes.teams), mergePart);
    auto loop = merged.front().getDefiningOp<scf::ForOp>();
    batchIterations(loop, shape.partsAtOnce);

    Block &epilogue = op.getEpilogue().front();
    tiler.hoistPoint = loop;
    tiler.emitBlock(epilogue, merged);
    auto write = [&](bool ofFeatures) {
      for (auto [value, result] :
           llvm::zip(mla::getYielded(epilogue), op.getResults()))
        if (reader.scope[result] && mla::isFeatureVector(value) == ofFeatures)
          tiler.write(value, reader.scope[result]);
    };
    write(/*ofFeatures=*/true);
    b.when(b.equal(column, 0), [&] { write(/*ofFeatures=*/false); });
  });
}

static FailureOr<Partials> getPartials(MergeSplitsOp merge,
                                       mla::OnlineReduceOp op) {
  ValueRange states = merge.getStates();
  bool areRight = true;
  auto take = [&](int64_t width) -> Value {
    areRight =
        areRight && !states.empty() &&
        cast<MemRefType>(states.front().getType()).getDimSize(1) == width;
    return areRight ? std::exchange(states, states.drop_front()).front()
                    : Value();
  };
  Partials partials{.splits = merge.getSplits()};
  for (Value state :
       llvm::make_filter_range(op.getState(), mla::isFeatureVector)) {
    int64_t width = mla::padWidth(mla::getWidth(state));
    Value elements = take(width);
    bool isScaled = elements && getElementTypeOrSelf(elements).isF16();
    partials.vectors.push_back(
        {elements, isScaled ? take(width / mla::kWidthGranule) : Value()});
  }
  if (size_t count = op.getState().size() - partials.vectors.size())
    partials.scalars = take(int64_t(count));
  if (!areRight || !states.empty())
    return merge.emitOpError("expects 'states' to match its reduction's state");
  return partials;
}

/// Binds the tensors of `merge`'s region to `receive` of their memrefs.
static void bindTensors(Scope &scope, MergeSplitsOp merge,
                        function_ref<Value(Value)> receive) {
  Block &body = *merge.getBody();
  for (auto [model, held] : llvm::zip(body.getArguments(), merge.getInputs()))
    scope.bind(model, receive(held));
  for (auto [model, held] :
       llvm::zip(body.getTerminator()->getOperands(), merge.getOutputs()))
    scope.bind(model, receive(held));
}

static void launchMerges(MergeSplitsOp merge, mla::OnlineReduceOp op,
                         const Partials &partials, ModuleOp kernels,
                         const Target &target) {
  Emitter host(merge.getLoc(), merge);
  Scope scope;
  bindTensors(scope, merge, [](Value held) { return held; });
  Reader reader(host, scope, op);
  if (merge.getRecords())
    reader.listing = {merge.getGrouped(), merge.getRecords()};
  SplitSizes sizes{merge.getSplitTeams(), merge.getUnitRows(),
                   merge.getFewUnits()};
  int64_t width = getStateWidth(op);
  bool isScaled = !partials.vectors.empty() && partials.vectors.front().scales;
  auto launch = [&](bool isDeep, Value candidates) {
    MergeShape shape = isScaled ? MergeShape::getScaled(isDeep)
                       : isDeep ? MergeShape::getDeep()
                                : MergeShape::getWide(width, target);
    // Sorted units have two parts each, unless they are few.
    if (reader.listing)
      shape.partsAtOnce = 1;
    Value tiles = host.mul(host.ceilDiv(sizes.unitRows, shape.rows),
                           width / shape.columns);
    auto emitBody = [&](Kernel &kernel) {
      Emitter &b = kernel.b;
      bindTensors(kernel.scope, merge,
                  [&](Value held) { return kernel.addArgument(held); });
      kernel.scope.emitScalars(b, *merge.getBody());
      Partials own = partials.passTo(kernel);
      Value block = BlockIdOp::create(b), count = kernel.receive(tiles);
      Reader ownReader(kernel, reader);
      SplitSizes ownSizes{kernel.receive(sizes.teams),
                          kernel.receive(sizes.unitRows)};
      MergeTile(ownReader, own, shape, ownSizes, b.div(block, count))
          .emit(b.rem(block, count), target);
    };
    launchKernel(host, merge->getParentOfType<func::FuncOp>().getName(),
                 kernels, isDeep ? "combine (few rows)" : "combine", nullptr,
                 host.toIndex(host.mul(candidates, tiles)), emitBody);
  };
  // Both shapes give the same bits. Fixed parts can have many `fewUnits`.
  Value byUnit = host.less(host.i32(0), sizes.fewUnits);
  Value entries = host.select(byUnit, sizes.fewUnits, sizes.teams);
  if (!target.asGpu())
    return launch(/*isDeep=*/false, entries);
  Value areFew = host.bitAnd(byUnit, host.less(sizes.fewUnits, kFewUnits + 1));
  launch(/*isDeep=*/true, host.select(areFew, entries, 0));
  launch(/*isDeep=*/false, host.select(areFew, host.i32(0), entries));
}

static LogicalResult tileMerge(MergeSplitsOp merge) {
  auto reductions = collect<mla::OnlineReduceOp>(merge);
  if (reductions.size() != 1 || reductions.front().getMerge().empty() ||
      mla::getGathers(reductions.front().getView()).empty())
    return merge.emitOpError(
        "expects one 'mla.online_reduce' with a 'merge', and its view");
  auto plan = merge->getParentOfType<func::FuncOp>();
  auto launches = plan ? collect<LaunchOp>(plan) : SmallVector<LaunchOp>();
  auto kernels =
      launches.empty()
          ? ModuleOp()
          : SymbolTable::lookupNearestSymbolFrom<ModuleOp>(
                merge, launches.front().getKernel().getRootReference());
  if (!kernels)
    return merge.emitOpError("expects a launch that splits rows");
  const Target *target = getTarget(merge);
  std::optional<Partials> partials = getPartials(merge, reductions.front());
  if (!target || !partials)
    return failure();
  launchMerges(merge, reductions.front(), *partials, kernels, *target);
  merge.erase();
  return success();
}

namespace {

struct TileMergesPass : impl::TileMergesBase<TileMergesPass> {
  void transform() override {
    for (MergeSplitsOp merge : collect<MergeSplitsOp>(getOperation()))
      if (failed(tileMerge(merge)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace mlac
