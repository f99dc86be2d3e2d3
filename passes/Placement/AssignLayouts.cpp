// Tiles that meet element by element form a class with one layout. Matrix
// instructions and copies dictate the layouts of some matrices; a vector takes
// the layout of the rows or columns that it belongs to.

#include "passes/Passes.h"
#include "passes/Placement/Layouts.h"
#include "passes/Support/Diagnostics.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/TensorSlot.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_ASSIGNLAYOUTS
#include "passes/Passes.h.inc"

static bool isVector(Value tile) {
  return getTileType(tile.getType()).getRank() == 1;
}

/// The op that has `tile` as a result, or the loop that carries it.
static Operation *getOwner(Value tile) {
  Operation *op = tile.getDefiningOp();
  return op ? op : tile.getParentBlock()->getParentOp();
}

static bool isShared(WriteOp write) {
  ChannelOp channel = getChannel(write.getSlot());
  return channel && channel.getShared();
}

namespace {

class LayoutAssigner {
public:
  LayoutAssigner(RoleOp role, const GpuTarget &gpu) : role(role), gpu(gpu) {}
  LogicalResult run();

private:
  /// `vector` has an element for each index of `matrix` along `axis`.
  struct Projection {
    Value vector, matrix;
    int axis;
  };

  void relate(Operation *op);
  template <typename OpT>
  void relateRows(OpT op, Value tile);
  LogicalResult anchor(MmaOp op);
  LogicalResult anchor(CopyOp op);
  LogicalResult anchor(FoldOp op);
  LogicalResult anchor(TranscodeOp op);
  LogicalResult anchor(EncodeOp op);
  LogicalResult anchor(ReadOp op);
  LogicalResult anchor(RescaleOp op);
  template <typename... OpTs>
  LogicalResult anchorAll() {
    return success(
        (llvm::all_of(collect<OpTs>(role),
                      [&](OpTs op) { return succeeded(anchor(op)); }) &&
         ...));
  }
  FailureOr<ThreadLayout> spreadSlot(Value slot, Value tile);
  /// `coarse` has an element for each block of `fine`.
  LogicalResult coarsen(Value coarse, Value fine) {
    return require(coarse,
                   settle(fine).coarsen(getShape(fine) / getShape(coarse)));
  }
  void anchorLoads();
  template <typename OpT>
  void matchSources();
  LogicalResult verifyShares();
  /// The layout that `tile` has, or else gets by default.
  ThreadLayout settle(Value tile) {
    if (!layouts.contains(getClass(tile)))
      choose(tile, getDefaultLayout(tile, gpu.getLimits().warpSize,
                                    countWarps(tile)));
    return layouts.at(getClass(tile));
  }
  void choose(Value tile, const ThreadLayout &preferred);
  LogicalResult anchorGroups();
  /// The role's warps, times the turns if `tile` is in an `mla_tile.in_turns`.
  int countWarps(Value tile) {
    auto turns = getOwner(tile)->getParentOfType<InTurnsOp>();
    return int(role.getWarps() * (turns ? turns.getTurns() : 1));
  }
  int64_t getSpan(Value tile);
  LogicalResult require(Value tile, const ThreadLayout &layout);
  SmallVector<std::string> listEdges(Value tile);
  void apply(Value tile);

  Value getClass(Value tile) { return classes.getOrInsertLeaderValue(tile); }
  LayoutConstraints getConstraints(Value result);

  RoleOp role;
  const GpuTarget &gpu;
  SmallVector<Value> tiles, wholeRows;
  SmallVector<Projection> projections;
  /// Pairs of a tile and a narrower one, which has an element for each group of
  /// its columns.
  SmallVector<std::pair<Value, Value>> groups;
  llvm::EquivalenceClasses<Value> classes;
  DenseMap<Value, ThreadLayout> layouts;
};

} // namespace

/// `tile` may be null.
template <typename OpT>
void LayoutAssigner::relateRows(OpT op, Value tile) {
  if (op.getOuter())
    classes.unionSets(op.getRows(), op.getOuter());
  if (tile && isVector(tile))
    classes.unionSets(op.getRows(), tile);
  else if (tile)
    projections.push_back({op.getRows(), tile, 0});
}

void LayoutAssigner::relate(Operation *op) {
  auto addTiles = [&](ValueRange values) {
    llvm::copy_if(values, std::back_inserter(tiles),
                  [](Value value) { return getTileType(value.getType()); });
  };
  addTiles(op->getResults());
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](scf::ForOp loop) { addTiles(loop.getRegionIterArgs()); })
      .Case([&](MapOp map) {
        for (Value tile : map.getTiles())
          classes.unionSets(tile, map);
        for (Value vector : map.getRows())
          projections.push_back({vector, map, 0});
        for (Value vector : map.getColumns())
          projections.push_back({vector, map, 1});
      })
      .Case<SliceOp, SwapColumnsOp>(
          [&](auto) { classes.unionSets(op->getOperand(0), op->getResult(0)); })
      .Case([&](RepeatOp repeat) {
        groups.emplace_back(repeat, repeat.getTile());
      })
      .Case([&](ReduceOp reduce) {
        if (!isVector(reduce)) {
          groups.emplace_back(reduce.getTile(), reduce);
          return;
        }
        projections.push_back({reduce, reduce.getTile(), 0});
        wholeRows.push_back(reduce.getTile());
      })
      .Case([&](FoldOp fold) {
        projections.push_back({fold.getWeights(), fold.getTile(), 0});
      })
      .Case([&](EncodeOp encode) {
        if (getShape(encode.getCodes()) == getShape(encode.getTile()))
          classes.unionSets(encode.getTile(), encode.getCodes());
        if (encode.getScales() && isVector(encode.getScales()))
          projections.push_back({encode.getScales(), encode.getTile(), 0});
      })
      .Case<GatherOp, GatherScalesOp, FetchOp>(
          [&](auto load) { relateRows(load, load); })
      .Case([&](CopyOp copy) { relateRows(copy, nullptr); })
      .Case<ScatterOp, ScatterAddOp>(
          [&](auto scatter) { relateRows(scatter, scatter.getTile()); })
      .Case([&](DecodeOp decode) {
        classes.unionSets(decode.getPacked(), decode);
      })
      .Case([&](MmaOp mma) {
        if (mma.getAcc())
          classes.unionSets(mma.getAcc(), mma);
        wholeRows.push_back(mma.getLhs());
      })
      .Case(
          [&](AwaitOp await) { classes.unionSets(await.getFuture(), await); });
}

/// How many neighbouring columns of `tile` one warp must have.
int64_t LayoutAssigner::getSpan(Value tile) {
  int64_t span = 0;
  role.walk([&](Operation *op) {
    int64_t own = getColumnSpan(op);
    if (own == 0)
      return;
    Value operand = getClass(op->getOperand(0));
    if (operand == getClass(tile))
      span = std::max(span, own);
    for (auto [fine, coarse] : groups)
      if (getClass(fine) == getClass(tile) && getClass(coarse) == operand)
        span = std::max(span, own * getShape(fine).column() /
                                  getShape(coarse).column());
  });
  return span;
}

/// Gives `tile` the layout `preferred`, unless a vector ties its rows to those
/// of a matrix that has them elsewhere.
void LayoutAssigner::choose(Value tile, const ThreadLayout &preferred) {
  ThreadLayout layout = preferred;
  for (const Projection &own : projections)
    if (own.axis == 0 && getClass(own.matrix) == getClass(tile))
      for (const Projection &other : projections)
        if (auto known = layouts.find(getClass(other.matrix));
            known != layouts.end() && other.axis == 0 &&
            getClass(other.vector) == getClass(own.vector) &&
            known->second.project(0) != layout.project(0))
          layout = getLayoutWithRows(tile, known->second.project(0));
  layouts.try_emplace(getClass(tile), layout);
}

LayoutConstraints LayoutAssigner::getConstraints(Value result) {
  auto isResult = [&](Value tile) {
    return getClass(tile) == getClass(result);
  };
  auto op = result.getDefiningOp<MmaOp>();
  LayoutConstraints constraints{op && !isa<SharedType>(op.getLhs().getType()),
                                llvm::any_of(wholeRows, isResult), 0,
                                getSpan(result)};
  for (FoldOp fold : collect<FoldOp>(role))
    if (isResult(fold.getTile()))
      constraints.foldedRows =
          std::max(constraints.foldedRows, fold.getGroup());
  return constraints;
}

/// The steps that would change the layout of `tile`'s class where it passes
/// from one stage to another.
SmallVector<std::string> LayoutAssigner::listEdges(Value tile) {
  SetVector<std::pair<StringRef, StringRef>> edges;
  for (Value member : tiles) {
    if (getClass(member) != getClass(tile))
      continue;
    StringRef from = getRecordedStage(member.getLoc());
    for (Operation *user : member.getUsers())
      if (StringRef to = getRecordedStage(user->getLoc());
          !from.empty() && !to.empty() && from != to)
        edges.insert({from, to});
  }
  return llvm::map_to_vector(edges, [](auto edge) {
    return llvm::formatv("'{0} to [{1}]'", edge.first, edge.second).str();
  });
}

LogicalResult LayoutAssigner::require(Value tile, const ThreadLayout &layout) {
  auto [known, isNew] = layouts.try_emplace(getClass(tile), layout);
  if (isNew || known->second == layout)
    return success();
  MLIRContext *context = role.getContext();
  InFlightDiagnostic error = emitScheduleError(getOwner(tile))
                             << "role '" << role.getName() << "' needs a "
                             << getTileType(tile.getType())
                             << " in two layouts";
  SmallVector<std::string> edges = listEdges(tile);
  if (edges.empty())
    error << "; pass it through a channel, with a 'to' on the step that "
             "computes it";
  else
    error << "; pass it through a channel, with one of the steps "
          << llvm::join(edges, ", ");
  error.attachNote() << "one is " << ThreadsAttr::get(context, known->second);
  error.attachNote() << "the other is " << ThreadsAttr::get(context, layout);
  return error;
}

LogicalResult LayoutAssigner::anchor(MmaOp op) {
  const MatrixAtom *atom = gpu.findMatrixAtom(op.getAtom());
  if (!atom)
    return op.emitOpError()
           << "names an atom that '" << gpu.getName() << "' lacks";
  Product product = op.describe();
  const MatrixAtom::Shape &shape = atom->getShape();
  ThreadLayout result = spreadAtom(*atom, product.size, product.a.resultAxis,
                                   role.getWarps(), getConstraints(op));
  auto feed = [&](Side side, Value tile, const MatrixAtom::Operand &operand) {
    return isa<SharedType>(tile.getType()) ||
           succeeded(
               require(tile, operand
                                 .getOperandLayout(result, side.resultAxis,
                                                   side.reductionAxis)
                                 .coarsen(side.getUnit(tile))));
  };
  if (failed(require(op, result)))
    return failure();
  for (auto [side, operand] :
       {std::pair(product.a, &shape.a), std::pair(product.b, &shape.b)})
    if (!feed(side, side.factor, *operand) ||
        (side.scales && shape.scaling &&
         !feed(side, side.scales, shape.scaling->operand)))
      return failure();
  return success();
}

LogicalResult LayoutAssigner::anchor(CopyOp op) {
  ThreadLayout layout = (op.getBoxes() ? getTmaLayout : getRowMoveLayout)(
      op.getSlot(), gpu.getLimits().warpSize, role.getWarps());
  op.setThreadsAttr(ThreadsAttr::get(op.getContext(), layout));
  return require(op.getRows(), layout.project(0));
}

LogicalResult LayoutAssigner::anchor(FoldOp op) {
  Value tile = op.getTile();
  return require(op, settle(tile).fold(getShape(tile), op.getGroup()));
}

LogicalResult LayoutAssigner::anchor(TranscodeOp op) {
  if (failed(
          require(op.getValues(),
                  getTranscodeLayout(op.getValues(), gpu.getLimits().warpSize,
                                     role.getWarps()))))
    return failure();
  return coarsen(op.getBlockScales(), op.getValues());
}

LogicalResult LayoutAssigner::anchor(EncodeOp op) {
  Value scales = op.getScales();
  if (failed(coarsen(op.getCodes(), op.getTile())))
    return failure();
  return scales && !isVector(scales) ? coarsen(scales, op.getTile())
                                     : success();
}

/// `tile` is what is read of `slot`, if anything is.
FailureOr<ThreadLayout> LayoutAssigner::spreadSlot(Value slot, Value tile) {
  std::optional<TensorSlot> found = TensorSlot::of(getTensorRing(slot), gpu);
  if (!found)
    return failure();
  int64_t warps = found->atom.getWarps();
  if (int64_t(role.getWarps()) < warps || role.getFirstWarp() % warps != 0)
    return emitScheduleError(role)
           << "role '" << role.getName()
           << "' reads tensor memory, so needs at least " << warps
           << " warps, after a multiple of " << warps << " others";
  return spreadAtom(found->atom, getShape(slot), found->mAxis, role.getWarps(),
                    tile ? getConstraints(tile) : LayoutConstraints{});
}

LogicalResult LayoutAssigner::anchor(ReadOp op) {
  if (!getTensorRing(op.getSlot()))
    return success();
  std::optional<ThreadLayout> layout = spreadSlot(op.getSlot(), op);
  return layout ? require(op, *layout) : failure();
}

LogicalResult LayoutAssigner::anchor(RescaleOp op) {
  std::optional<ThreadLayout> layout = spreadSlot(op.getSlot(), nullptr);
  if (!layout)
    return failure();
  op.setThreadsAttr(ThreadsAttr::get(op.getContext(), *layout));
  return require(op.getFactors(), layout->project(0));
}

/// Rows that no MMA dictates a layout for are loaded in the best one. If they
/// go to a shared channel, the warps of the whole cluster load them.
void LayoutAssigner::anchorLoads() {
  DenseSet<Value> shared;
  for (WriteOp write : collect<WriteOp>(role))
    if (isShared(write))
      shared.insert(getClass(write.getTile()));
  int64_t cluster = role->getParentOfType<KernelOp>().getClusterSize();
  role.walk([&](Operation *op) {
    if (!isa<GatherOp, GatherScalesOp, FetchOp>(op))
      return;
    Value tile = op->getResult(0);
    if (isVector(tile) || layouts.contains(getClass(tile)) ||
        llvm::any_of(llvm::make_second_range(groups), [&](Value coarse) {
          return getClass(coarse) == getClass(tile);
        }))
      return;
    bool isSent = shared.contains(getClass(tile));
    int warps = countWarps(tile) * int(isSent ? cluster : 1);
    int warpSize = gpu.getLimits().warpSize;
    // A slice starts where no thread bit does.
    int64_t limit = INT64_MAX, span = getSpan(tile);
    for (SliceOp slice : collect<SliceOp>(role))
      if (int64_t bounds = int64_t(slice.getStart()) | getShape(slice).column();
          getClass(slice) == getClass(tile))
        limit = std::min(limit, bounds & -bounds);
    auto scales = dyn_cast<GatherScalesOp>(op);
    choose(tile, scales ? getScaleMoveLayout(scales, warpSize, warps)
                 : span > 0 || limit < INT64_MAX
                     ? getRowWorkLayout(tile, warpSize, warps, span, limit)
                 : isa<FetchOp>(op)
                     ? getDecodeLayout(tile, warpSize, warps, isSent)
                     : getGatherLayout(tile, warpSize, warps));
  });
}

/// The narrower tile of each pair takes its layout from the wider, so the
/// widest go first.
LogicalResult LayoutAssigner::anchorGroups() {
  llvm::sort(groups, [](auto first, auto second) {
    return getShape(first.first).column() > getShape(second.first).column();
  });
  for (auto [fine, coarse] : groups) {
    for (auto [other, itsCoarse] : groups)
      if (auto known = layouts.find(getClass(other));
          known != layouts.end() && getClass(itsCoarse) == getClass(coarse) &&
          getShape(other) == getShape(fine))
        layouts.try_emplace(getClass(fine), ThreadLayout(known->second));
    if (failed(coarsen(coarse, fine)))
      return failure();
  }
  return success();
}

/// Two sums or maxima that meet must come from tiles of one layout. So scores
/// that a channel brings take that of the exact MMA which stands in for them.
template <typename OpT>
void LayoutAssigner::matchSources() {
  SmallVector<OpT> ops = collect<OpT>(role);
  for (OpT anchored : ops)
    for (OpT other : ops)
      if (auto known = layouts.find(getClass(anchored.getTile()));
          known != layouts.end() && getClass(anchored) == getClass(other) &&
          getShape(anchored.getTile()) == getShape(other.getTile()))
        layouts.try_emplace(getClass(other.getTile()),
                            ThreadLayout(known->second));
}

/// A tile that a cluster's blocks divide is of use only in a shared channel,
/// and there each element must come from one block.
LogicalResult LayoutAssigner::verifyShares() {
  size_t ownBits = llvm::Log2_64(role.getWarps());
  WalkResult walk = role.walk([&](Operation *op) -> WalkResult {
    if (!isa<WriteOp, ScatterOp, ScatterAddOp>(op) ||
        isa<InTurnsOp>(op->getParentOp()))
      return WalkResult::advance();
    ThreadLayout layout = getThreadLayout(op->getOperand(0));
    ArrayRef<Coord> ranks = layout.getWarps().drop_front(ownBits);
    auto write = dyn_cast<WriteOp>(op);
    if (!write || !isShared(write))
      return ranks.empty() ? success()
                           : emitStageError(op)
                                 << "has a tile that a cluster divides, so the "
                                    "schedule must share its stage";
    if (ranks.empty() || llvm::is_contained(ranks, Coord()))
      return LogicalResult(
          emitStageError(op)
          << "cannot share its tile: a cluster divides only the "
             "rows of a gather, and needs enough of them");
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

void LayoutAssigner::apply(Value tile) {
  RankedTensorType type =
      getTileType(tile.getType())
          .cloneWithEncoding(
              ThreadsAttr::get(role.getContext(), layouts.at(getClass(tile))));
  tile.setType(withTileType(tile.getType(), type));
}

LogicalResult LayoutAssigner::run() {
  forEachForwardedTile(role,
                       [&](Value a, Value b) { classes.unionSets(a, b); });
  role.walk([&](Operation *op) { relate(op); });

  if (failed(anchorAll<MmaOp, ReadOp, RescaleOp, CopyOp, TranscodeOp>()))
    return failure();
  anchorLoads();
  matchSources<FoldOp>();
  matchSources<ReduceOp>();
  if (failed(anchorAll<FoldOp>()) || failed(anchorGroups()) ||
      failed(anchorAll<EncodeOp>()))
    return failure();
  for (auto [vector, matrix, axis] : projections)
    if (failed(require(vector, settle(matrix).project(axis))))
      return failure();
  for (Value tile : tiles)
    settle(tile);
  for (Value tile : tiles)
    if (!layouts.at(getClass(tile)).covers(getShape(tile)))
      return emitScheduleError(getOwner(tile))
             << "the warps of role '" << role.getName() << "' cannot share a "
             << tile.getType() << " as its product needs";
  for (Value tile : tiles)
    apply(tile);
  return verifyShares();
}

static bool holdsIssuedScales(RingOp ring) {
  for (Operation *slot : ring->getUsers())
    for (Operation *user : slot->getUsers())
      if (auto issue = dyn_cast<IssueOp>(user))
        if (llvm::is_contained({issue.getLhsScales(), issue.getRhsScales()},
                               slot->getResult(0)))
          return true;
  return false;
}

static void assignOffsets(RingOp ring, const GpuTarget &gpu) {
  MLIRContext *context = ring.getContext();
  SharedType slot = ring.getType().getSlot();
  Coord size = Coord::ofShape(slot.getShape());
  SharedLayout layout =
      gpu.getTensorMemory() && holdsIssuedScales(ring)
          ? gpu.getTensorMemory()->getScaleLayout(size.row())
          : SharedLayout::getSwizzled(size, slot.getElementBytes());
  slot = SharedType::get(context, slot.getShape(), slot.getElementType(),
                         OffsetsAttr::get(context, layout));
  ring.getRing().setType(
      RingType::get(context, ring.getType().getDepth(), slot));
  for (Operation *user : ring->getUsers())
    if (isa<SlotOp>(user))
      user->getResult(0).setType(slot);
}

static LogicalResult assignLayouts(KernelOp kernel, const GpuTarget &gpu) {
  for (RingOp ring : kernel.getBody()->getOps<RingOp>()) {
    if (ring.getInTensorMemory())
      continue;
    if (!llvm::isPowerOf2_64(ring.getType().getSlot().getDimSize(0)))
      return ring.emitOpError("expects slots whose rows are a power of two");
    assignOffsets(ring, gpu);
  }
  for (RoleOp role : kernel.getBody()->getOps<RoleOp>())
    if (failed(LayoutAssigner(role, gpu).run()))
      return failure();
  return success();
}

namespace {

struct AssignLayoutsPass : impl::AssignLayoutsBase<AssignLayoutsPass> {
  void transform() override {
    if (failed(forEachGpuKernel(getOperation(), assignLayouts)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
