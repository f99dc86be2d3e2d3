#include "dialect/MLA/MLA.h"
#include "passes/Diagnostics.h"
#include "passes/Kernels.h"
#include "passes/Passes.h"
#include "passes/Tiling/Splitter.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_SPLIT
#include "passes/Passes.h.inc"

/// The tiles whose columns line up with those of `seed`.
static DenseSet<Value> findAlignedColumns(KernelOp kernel, Value seed) {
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
        .Case([&](EncodeOp encode) {
          for (Value result : encode.getResults())
            tie(encode.getTile(), result);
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
  return {llvm::from_range, aligned.members(seed)};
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
        .Case<GatherOp, GatherScalesOp, FetchOp, DecodeOp, ReduceOp, FoldOp>(
            [&](auto) { tie(op->getOperands()); });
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
    tile.setType(PackedType::get(type.getContext(), type, packed.getFormat(),
                                 packed.getFirstColumn() + start));
  else
    tile.setType(withTileType(tile.getType(), type));
}

/// Parts are whole granules, the wider ones first, since the last one also
/// takes the rest of the key.
static LogicalResult splitColumns(KernelOp kernel, ArrayRef<StringAttr> names,
                                  Value seed) {
  int64_t width = getShape(seed).column(), count = names.size();
  int64_t granules = width / mla::kWidthGranule;
  if (granules < count)
    return emitScheduleError(kernel)
           << "cannot split " << width << " columns into " << count
           << " parts of at least " << mla::kWidthGranule;
  // A tile of scales has one column for each granule.
  auto getStart = [&](Value tile, int64_t part) -> int64_t {
    int64_t granule =
        getShape(tile).column() == granules ? 1 : mla::kWidthGranule;
    return llvm::divideCeil(granules * part, count) * granule;
  };

  DenseSet<Value> tiles = findAlignedColumns(kernel, seed);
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
    if (auto map = dyn_cast<MapOp>(original); map && tiles.contains(map))
      if (!map.getColumns().empty() ||
          !map.getBody()->getArgument(1).use_empty())
        return emitStageError(map)
               << "cannot be split: it depends on the column";
    if (isa<ReduceOp>(op) && tiles.contains(original->getOperand(0)))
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
      if (auto map = dyn_cast<MapOp>(op); map && start != 0) {
        Emitter b(map.getLoc(), map.getBody(), map.getBody()->begin());
        Value row = map.getBody()->getArgument(0), moved = b.add(row, start);
        row.replaceAllUsesExcept(moved, moved.getDefiningOp());
      }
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
