// Tiles that meet element by element form a class with one layout. Matrix
// instructions and copies dictate the layouts of some matrices; a vector takes
// the layout of the rows or columns that it belongs to.

#include "passes/Kernels.h"
#include "passes/Passes.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_ASSIGNLAYOUTS
#include "passes/Passes.h.inc"

namespace {
/// What the users of a product ask of its layout.
struct Wishes {
  /// Warps should take rows before columns; or only rows.
  bool byRows, wholeRows;
  /// If not 0, they take columns first, and never divide this many rows.
  int64_t foldedRows;
};
} // namespace

/// Shares a product's result among a role's warps. Those that one instruction
/// leaves over halve a warp's share towards a square, which reads the least of
/// the factors, but leave it wide, since each row also keeps registers busy.
/// They repeat others' work when nothing is left to halve.
static ThreadLayout spreadAtom(const MatrixAtom &atom, MmaOp op,
                               int64_t warpCount, Wishes wishes) {
  const MatrixAtom::Shape &shape = atom.getShape();
  ThreadLayout own =
      op.getSwapped() ? shape.accumulator.transpose() : shape.accumulator;
  Coord unit = Coord::along(op.getA().resultAxis, shape.m, shape.nShare);
  Coord size = getShape(op);
  // The highest bits leave each warp the longest runs.
  Coord next((size.row() & -size.row()) / 2,
             (size.column() & -size.column()) / 2);

  SmallVector<Coord> warps(own.getWarps());
  while (warps.size() < llvm::Log2_64(warpCount)) {
    bool rows = next.row() >= std::max(unit.row(), wishes.foldedRows);
    bool columns = next.column() >= unit.column() && !wishes.wholeRows;
    bool prefersRows = !wishes.foldedRows &&
                       (wishes.byRows || 2 * size.row() >= size.column());
    int axis = rows && (!columns || prefersRows) ? 0 : 1;
    warps.push_back(rows || columns ? Coord::along(axis, next[axis]) : Coord());
    next[axis] /= 2;
    size[axis] /= 2;
  }
  return {own.getLanes(), warps};
}

/// The layout in which neighbouring threads move one line of a row.
static ThreadLayout getRowMoveLayout(Value tile, int warpSize, int warps) {
  int64_t elementBytes = getElementTypeOrSelf(tile).getIntOrFloatBitWidth() / 8;
  return ThreadLayout::getBlocked(
      getShape(tile), SharedLayout::kChunkBytes / elementBytes,
      SharedLayout::kLineBytes / SharedLayout::kChunkBytes, warpSize, warps);
}

/// The same, but with neighbouring rows in one warp.
static ThreadLayout getBoxLayout(Value tile, int warpSize, int warps) {
  ThreadLayout layout = getRowMoveLayout(tile, warpSize, warps);
  int64_t rows = getShape(tile).row();
  if (rows < warps * SharedLayout::kSwizzleRows ||
      layout.getThreadMask(0) >= warps * SharedLayout::kSwizzleRows)
    return layout;
  SmallVector<Coord> images;
  for (int64_t row = rows / warps; row < rows; row *= 2)
    images.emplace_back(row, 0);
  return {layout.getLanes(), images};
}

/// The layout in which neighbouring threads decode one granule of a row. None
/// has columns of two segments, and each has as many as a chunk of bytes.
/// Writes to another block are quick only if they fill whole lines, so if the
/// tile `isSent`, a thread has one chunk of it.
static ThreadLayout getDecodeLayout(Value tile, int warpSize, int warps,
                                    bool isSent) {
  constexpr int64_t kShortestRun = 4;
  int64_t rows = getShape(tile).row();
  int64_t longest = SharedLayout::kChunkBytes;
  if (isSent)
    longest /= getTileType(tile.getType()).getElementTypeBitWidth() / 8;
  int64_t run = std::clamp(rows * mla::kWidthGranule / (warpSize * warps),
                           kShortestRun, longest);
  return ThreadLayout::getBlocked({rows, mla::kWidthGranule}, run,
                                  mla::kWidthGranule / run, warpSize, warps);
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
  void anchorLoads();
  LogicalResult verifyShares();
  ThreadLayout getDefault(Value tile);
  LogicalResult require(Value tile, const ThreadLayout &layout);
  void apply(Value tile);

  Value getClass(Value tile) { return classes.getOrInsertLeaderValue(tile); }
  Wishes getWishes(MmaOp op);

  RoleOp role;
  const GpuTarget &gpu;
  SmallVector<Value> tiles, wholeRows;
  SmallVector<Projection> projections;
  llvm::EquivalenceClasses<Value> classes;
  DenseMap<Value, ThreadLayout> layouts;
};

} // namespace

/// `tile` may be null.
template <typename OpT>
void LayoutAssigner::relateRows(OpT op, Value tile) {
  if (op.getOuter())
    classes.unionSets(op.getRows(), op.getOuter());
  if (tile && getTileType(tile.getType()).getRank() == 1)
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
      .Case([&](ReduceOp reduce) {
        projections.push_back({reduce, reduce.getTile(), 0});
        wholeRows.push_back(reduce.getTile());
      })
      .Case([&](FoldOp fold) {
        projections.push_back({fold.getWeights(), fold.getTile(), 0});
      })
      .Case<GatherOp, FetchOp>([&](auto load) { relateRows(load, load); })
      .Case([&](CopyOp copy) { relateRows(copy, nullptr); })
      .Case([&](ScatterOp scatter) { relateRows(scatter, scatter.getTile()); })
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

Wishes LayoutAssigner::getWishes(MmaOp op) {
  auto isResult = [&](Value tile) { return getClass(tile) == getClass(op); };
  Wishes wishes{!isa<SharedType>(op.getLhs().getType()),
                llvm::any_of(wholeRows, isResult), 0};
  for (FoldOp fold : collect<FoldOp>(role))
    if (isResult(fold.getTile()))
      wishes.foldedRows = std::max(wishes.foldedRows, fold.getGroup());
  return wishes;
}

LogicalResult LayoutAssigner::require(Value tile, const ThreadLayout &layout) {
  auto [known, isNew] = layouts.try_emplace(getClass(tile), layout);
  if (isNew || known->second == layout)
    return success();
  MLIRContext *context = role.getContext();
  InFlightDiagnostic error =
      emitError(tile.getLoc())
      << "role '" << role.getName() << "' needs a " << tile.getType()
      << " in two layouts; pass it through a channel, with a 'to' on the step "
         "that computes it";
  error.attachNote() << "one is " << ThreadsAttr::get(context, known->second);
  error.attachNote() << "the other is " << ThreadsAttr::get(context, layout);
  return error;
}

LogicalResult LayoutAssigner::anchor(MmaOp op) {
  const MatrixAtom *atom = gpu.findMatrixAtom(op.getAtom());
  if (!atom)
    return op.emitOpError()
           << "names an atom that '" << gpu.getName() << "' lacks";
  ThreadLayout result = spreadAtom(*atom, op, role.getWarps(), getWishes(op));
  if (failed(require(op, result)))
    return failure();
  for (auto [side, fragment] : {std::pair(op.getA(), &atom->getShape().a),
                                std::pair(op.getB(), &atom->getShape().b)})
    if (!isa<SharedType>(side.factor.getType()) &&
        failed(require(side.factor,
                       fragment->getFactorLayout(result, side.resultAxis,
                                                 side.reductionAxis))))
      return failure();
  return success();
}

LogicalResult LayoutAssigner::anchor(CopyOp op) {
  ThreadLayout layout = (op.getBoxes() ? getBoxLayout : getRowMoveLayout)(
      op.getSlot(), gpu.getLimits().warpSize, role.getWarps());
  op.setThreadsAttr(ThreadsAttr::get(op.getContext(), layout));
  return require(op.getRows(), layout.project(0));
}

LogicalResult LayoutAssigner::anchor(FoldOp op) {
  Value tile = op.getTile();
  ThreadLayout layout =
      layouts.try_emplace(getClass(tile), getDefault(tile)).first->second;
  return require(op, layout.fold(getShape(tile), op.getGroup()));
}

/// Rows that no product dictates a layout for are loaded in the best one. If
/// they go to a shared channel, the warps of the whole cluster load them.
void LayoutAssigner::anchorLoads() {
  DenseSet<Value> shared;
  for (WriteOp write : collect<WriteOp>(role))
    if (isShared(write))
      shared.insert(getClass(write.getTile()));
  int64_t cluster = role->getParentOfType<KernelOp>().getClusterSize();
  role.walk([&](Operation *op) {
    if (!isa<GatherOp, FetchOp>(op))
      return;
    Value tile = op->getResult(0);
    if (getTileType(tile.getType()).getRank() == 1)
      return;
    bool isSent = shared.contains(getClass(tile));
    int64_t warps = role.getWarps() * (isSent ? cluster : 1);
    int warpSize = gpu.getLimits().warpSize;
    layouts.try_emplace(getClass(tile),
                        isa<FetchOp>(op)
                            ? getDecodeLayout(tile, warpSize, warps, isSent)
                            : getRowMoveLayout(tile, warpSize, warps));
  });
}

/// A tile that a cluster's blocks divide is of use only in a shared channel,
/// and there each element must come from one block.
LogicalResult LayoutAssigner::verifyShares() {
  size_t ownBits = llvm::Log2_64(role.getWarps());
  WalkResult walk = role.walk([&](Operation *op) -> WalkResult {
    if (!isa<WriteOp, ScatterOp>(op))
      return WalkResult::advance();
    ThreadLayout layout = getThreadLayout(op->getOperand(0));
    ArrayRef<Coord> ranks = layout.getWarps().drop_front(ownBits);
    auto write = dyn_cast<WriteOp>(op);
    if (!write || !isShared(write))
      return ranks.empty()
                 ? success()
                 : op->emitError("a cluster divides this tile, so the "
                                 "schedule must share its stage");
    if (ranks.empty() || llvm::is_contained(ranks, Coord()))
      return op->emitError("cannot share this tile: a cluster divides only the "
                           "rows of a gather, and needs enough of them");
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

/// Where nothing dictates, a row goes to as few threads as keep all of them
/// busy, and stays within a warp, so that it can be reduced.
ThreadLayout LayoutAssigner::getDefault(Value tile) {
  constexpr int64_t kLongestRun = 4;
  int64_t warpSize = gpu.getLimits().warpSize, warps = role.getWarps();
  Coord size = getShape(tile);
  int64_t threads =
      std::clamp<int64_t>(warpSize * warps / size.row(), 1, warpSize);
  int64_t run = std::clamp<int64_t>(
      llvm::bit_floor(uint64_t(size.column() / threads)), 1, kLongestRun);
  return ThreadLayout::getBlocked(size, run, threads, warpSize, warps);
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

  for (MmaOp op : collect<MmaOp>(role))
    if (failed(anchor(op)))
      return failure();
  for (CopyOp op : collect<CopyOp>(role))
    if (failed(anchor(op)))
      return failure();
  anchorLoads();
  for (FoldOp op : collect<FoldOp>(role))
    if (failed(anchor(op)))
      return failure();
  for (auto [vector, matrix, axis] : projections) {
    ThreadLayout layout =
        layouts.try_emplace(getClass(matrix), getDefault(matrix)).first->second;
    if (failed(require(vector, layout.project(axis))))
      return failure();
  }
  for (Value tile : tiles)
    layouts.try_emplace(getClass(tile), getDefault(tile));
  for (Value tile : tiles)
    if (!layouts.at(getClass(tile)).covers(getShape(tile)))
      return emitError(tile.getLoc())
             << "the warps of role '" << role.getName() << "' cannot share a "
             << tile.getType() << " as its product needs";
  for (Value tile : tiles)
    apply(tile);
  return verifyShares();
}

static void assignOffsets(RingOp ring) {
  MLIRContext *context = ring.getContext();
  SharedType slot = ring.getType().getSlot();
  SharedLayout layout = SharedLayout::getSwizzled(
      Coord::ofShape(slot.getShape()), slot.getElementBytes());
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
    if (!llvm::isPowerOf2_64(ring.getType().getSlot().getDimSize(0)))
      return ring.emitOpError("expects slots whose rows are a power of two");
    assignOffsets(ring);
  }
  for (RoleOp role : kernel.getBody()->getOps<RoleOp>())
    if (failed(LayoutAssigner(role, gpu).run()))
      return failure();
  return success();
}

namespace {

struct AssignLayoutsPass : impl::AssignLayoutsBase<AssignLayoutsPass> {
  void runOnOperation() override {
    if (failed(forEachGpuKernel(getOperation(), assignLayouts)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
