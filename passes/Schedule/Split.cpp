// Obeys a schedule's `split`, which cuts stages into *parts* that different
// roles can run: by the output's columns for attention, and by rows for scores.
// This is not split-K, which divides the keys among blocks.

#include "dialect/MLA/MLA.h"
#include "passes/Passes.h"
#include "passes/Schedule/TileParts.h"
#include "passes/Support/Diagnostics.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/Tiles.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_SPLIT
#include "passes/Passes.h.inc"

/// For each tile whose columns line up with those of `seed`, how many of those
/// one of its own stands for: more than 1 for a tile of scales, say.
static DenseMap<Value, int64_t> findAlignedColumns(KernelOp kernel,
                                                   Value seed) {
  // Each tile's neighbours, and how much coarser they are; finer if negative.
  DenseMap<Value, SmallVector<std::pair<Value, int64_t>>> ties;
  auto tieCoarser = [&](Value fine, Value coarse, int64_t group) {
    ties[fine].emplace_back(coarse, group);
    ties[coarse].emplace_back(fine, -group);
  };
  auto tie = [&](Value a, Value b) { tieCoarser(a, b, 1); };
  auto tieGroups = [&](Value fine, Value coarse) {
    if (getTileType(coarse.getType()).getRank() == 2)
      tieCoarser(fine, coarse,
                 getShape(fine).column() / getShape(coarse).column());
  };
  forEachForwardedTile(kernel, tie);
  kernel.walk([&](Operation *op) {
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](MapOp map) {
          for (Value tile : map.getTiles())
            tie(tile, map);
        })
        .Case<DecodeOp, SwapColumnsOp>(
            [&](auto) { tie(op->getOperand(0), op->getResult(0)); })
        .Case<EncodeOp, ReduceOp>([&](auto) {
          for (Value result : op->getResults())
            tieGroups(op->getOperand(0), result);
        })
        .Case([&](RepeatOp repeat) { tieGroups(repeat, repeat.getTile()); })
        .Case([&](scf::ForOp loop) {
          // All of a state's vectors are as wide as the accumulator.
          for (Value state : loop.getRegionIterArgs())
            if (isTokenLoop(loop) && state.getType() == seed.getType())
              tie(state, seed);
        })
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

  DenseMap<Value, int64_t> units{{seed, 1}};
  for (SmallVector<Value> open{seed}; !open.empty();) {
    Value tile = open.pop_back_val();
    int64_t unit = units[tile];
    for (auto [other, group] : ties.lookup(tile))
      if (units.try_emplace(other, group > 0 ? unit * group : unit / -group)
              .second)
        open.push_back(other);
  }
  return units;
}

/// A stage before the loop that needs whole rows runs once. A new stage of the
/// same name follows it, and that one's parts each take a slice.
static void sliceWholeRows(KernelOp kernel) {
  for (ContractOp product : collect<ContractOp>(kernel)) {
    Value tile = product.getLhs();
    auto stage = tile.getDefiningOp<StageOp>();
    if (!stage || !holds<EncodeOp, ReduceOp, SwapColumnsOp>(stage) ||
        isTokenLoop(dyn_cast<scf::ForOp>(stage->getParentOp())))
      continue;
    Emitter b(stage.getLoc(), stage->getNextNode());
    Value slice = emitStage(b, stage.getName(), [&] {
      return SliceOp::create(b, tile.getType(), tile, /*start=*/0);
    });
    tile.replaceUsesWithIf(
        slice, [](OpOperand &use) { return isa<ContractOp>(use.getOwner()); });
  }
}

/// The same for rows. A vector counts as one column.
static DenseSet<Value> findAlignedRows(KernelOp kernel, Value seed) {
  llvm::EquivalenceClasses<Value> aligned;
  forEachForwardedTile(kernel,
                       [&](Value a, Value b) { aligned.unionSets(a, b); });
  kernel.walk([&](Operation *op) {
    auto tie = [&](ValueRange operands) {
      for (Value operand : operands)
        if (getTileType(operand.getType()))
          aligned.unionSets(operand, op->getResult(0));
    };
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](MapOp map) {
          tie(map.getOperands().drop_back(map.getColumns().size()));
        })
        .Case([&](ContractOp contract) {
          tie(contract.getLhs());
          if (contract.getLhsScales())
            tie(contract.getLhsScales());
        })
        .Case<GatherOp, GatherScalesOp, FetchOp, DecodeOp, ReduceOp, FoldOp,
              RepeatOp, SwapColumnsOp>([&](auto) { tie(op->getOperands()); });
  });
  return {llvm::from_range, aligned.members(seed)};
}

/// Gives `tile` `size` on `axis`, from `start` on.
static void narrowType(Value tile, int axis, int64_t start, int64_t size) {
  RankedTensorType type = getTileType(tile.getType());
  SmallVector<int64_t> shape(type.getShape());
  shape[axis] = size;
  type = type.clone(shape);
  if (auto packed = dyn_cast<PackedType>(tile.getType()); packed && axis == 1)
    tile.setType(PackedType::get(type.getContext(), type, packed.getFormats(),
                                 packed.getFirstColumn() + start));
  else
    tile.setType(withTileType(tile.getType(), type));
}

/// Has `map`, which is now of a part, count from `start` along `axis`.
static void moveCoordinate(MapOp map, int axis, int64_t start) {
  Value coordinate = map.getBody()->getArgument(axis);
  if (start == 0 || coordinate.use_empty())
    return;
  Emitter b(map.getLoc(), map.getBody(), map.getBody()->begin());
  Value moved = b.add(coordinate, start);
  coordinate.replaceAllUsesExcept(moved, moved.getDefiningOp());
}

/// Parts are whole granules, the wider ones first, since the last one also
/// takes the columns that a key has beyond its value.
static LogicalResult splitColumns(KernelOp kernel, ArrayRef<StringAttr> names,
                                  Value seed) {
  int64_t width = getShape(seed).column(), count = names.size();
  int64_t granules = width / mla::kWidthGranule;
  if (granules < count)
    return emitScheduleError(kernel)
           << "cannot split " << width << " columns into " << count
           << " parts of at least " << mla::kWidthGranule;
  if (holds<TranscodeOp>(kernel))
    return emitScheduleError(kernel)
           << "cannot split products that apply scales";
  sliceWholeRows(kernel);
  DenseMap<Value, int64_t> units = findAlignedColumns(kernel, seed);
  DenseSet<Value> tiles(llvm::from_range, llvm::make_first_range(units));
  auto getStart = [&](Value tile, int64_t part) -> int64_t {
    return llvm::divideCeil(granules * part, count) * mla::kWidthGranule /
           units.at(tile);
  };
  auto narrow = [&](Operation *original, Operation *op,
                    int64_t part) -> LogicalResult {
    for (auto [whole, own] :
         llvm::zip(original->getResults(), op->getResults())) {
      if (!tiles.contains(whole))
        continue;
      int64_t start = getStart(whole, part);
      int64_t end = part + 1 < count ? getStart(whole, part + 1)
                                     : getShape(whole).column();
      narrowType(own, 1, start, end - start);
    }

    Emitter b(op->getLoc(), op);
    auto moveOrigin = [&](const MutableOperandRange &origin, Value tile) {
      if (!tiles.contains(tile))
        return;
      OpOperand &column = origin[origin.size() - 1];
      column.set(b.add(column.get(), getStart(tile, part)));
    };
    if (auto gather = dyn_cast<GatherOp>(op))
      moveOrigin(gather.getOriginMutable(), original->getResult(0));
    if (auto scatter = dyn_cast<ScatterOp>(op))
      moveOrigin(scatter.getOriginMutable(), original->getOperand(0));
    if (auto scatter = dyn_cast<ScatterAddOp>(op))
      moveOrigin(scatter.getOriginMutable(), original->getOperand(0));
    if (auto slice = dyn_cast<SliceOp>(op);
        slice && tiles.contains(original->getResult(0)))
      slice.setStart(slice.getStart() + getStart(original->getResult(0), part));
    if (auto map = dyn_cast<MapOp>(op);
        map && tiles.contains(original->getResult(0))) {
      if (!map.getColumns().empty())
        return emitStageError(original)
               << "cannot be split: it depends on the column";
      moveCoordinate(map, 1, getStart(original->getResult(0), part));
    }
    if (isa<ReduceOp>(op) && !tiles.contains(original->getResult(0)) &&
        tiles.contains(original->getOperand(0)))
      return emitStageError(original) << "cannot be split: it needs whole rows";
    return success();
  };
  return splitTiles(kernel, names, tiles, narrow);
}

/// Parts are equal, so each tile that sums groups of rows has its own sums.
static LogicalResult splitRows(KernelOp kernel, ArrayRef<StringAttr> names,
                               Value seed) {
  int64_t count = names.size();
  DenseSet<Value> tiles = findAlignedRows(kernel, seed);
  auto narrow = [&](Operation *original, Operation *op,
                    int64_t part) -> LogicalResult {
    for (auto [whole, own] :
         llvm::zip(original->getResults(), op->getResults())) {
      if (!tiles.contains(whole))
        continue;
      int64_t rows = getShape(whole).row(), start = part * rows / count;
      if (rows % count != 0)
        return emitStageError(original)
               << "cannot be split: its " << rows << " rows do not make "
               << count << " equal parts";
      narrowType(own, 0, start, rows / count);
      if (auto map = dyn_cast<MapOp>(op))
        moveCoordinate(map, 0, start);
    }
    return success();
  };
  return splitTiles(kernel, names, tiles, narrow);
}

static LogicalResult split(KernelOp kernel, ScheduleAttr schedule) {
  ArrayRef<StringAttr> names = schedule.getSplit();
  if (names.empty())
    return success();
  if (auto sums = collect<mla::AccumulateOp>(kernel); !sums.empty())
    return splitColumns(kernel, names, sums.front());
  if (auto products = collect<ContractOp>(kernel); !products.empty())
    return splitRows(kernel, names, products.front());
  return emitScheduleError(kernel)
         << "the schedule splits, but nothing is multiplied";
}

namespace {

struct SplitPass : impl::SplitBase<SplitPass> {
  void transform() override {
    if (failed(forEachScheduledKernel(getOperation(), split)))
      return signalPassFailure();
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace mlac
