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

/// Gives the warps that one instruction leaves over further rows, then further
/// columns, then copies of the same work.
static ThreadLayout spreadAtom(const MatrixAtom &atom, Coord size,
                               int64_t warpCount, bool wholeRows) {
  const MatrixAtom::Shape &shape = atom.getShape();
  SmallVector<Coord> warps(shape.accumulator.getWarps());
  size_t bits = llvm::Log2_64(warpCount);
  for (int64_t row = shape.m; row < size.row() && warps.size() < bits; row *= 2)
    warps.emplace_back(row, 0);
  // The highest column bits leave each warp the longest runs.
  for (int64_t column = (size.column() & -size.column()) / 2;
       !wholeRows && column >= shape.nShare && warps.size() < bits; column /= 2)
    warps.emplace_back(0, column);
  warps.resize(bits);
  return {shape.accumulator.getLanes(), warps};
}

/// The layout of a product's A in registers: warps that share rows of the
/// result need the same rows of A.
static ThreadLayout getALayout(const MatrixAtom &atom,
                               const ThreadLayout &result) {
  return {atom.getShape().a.getLanes(), result.project(0).getWarps()};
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
  LogicalResult anchor(MmaOp op);
  LogicalResult anchor(CopyOp op);
  ThreadLayout getDefault(Value tile);
  LogicalResult require(Value tile, const ThreadLayout &layout);
  void apply(Value tile);

  Value getClass(Value tile) { return classes.getOrInsertLeaderValue(tile); }
  bool needsWholeRows(Value tile);

  RoleOp role;
  const GpuTarget &gpu;
  SmallVector<Value> tiles, wholeRows;
  SmallVector<Projection> projections;
  llvm::EquivalenceClasses<Value> classes;
  DenseMap<Value, ThreadLayout> layouts;
};

} // namespace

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
      .Case([&](ScatterOp scatter) {
        if (scatter.getTile().getType().getRank() == 1)
          classes.unionSets(scatter.getRows(), scatter.getTile());
        else
          projections.push_back({scatter.getRows(), scatter.getTile(), 0});
      })
      .Case([&](MmaOp mma) {
        if (mma.getAcc())
          classes.unionSets(mma.getAcc(), mma);
        wholeRows.push_back(mma.getLhs());
      })
      .Case([&](AwaitOp await) { classes.unionSets(await.getFuture(), await); });
}

bool LayoutAssigner::needsWholeRows(Value tile) {
  return llvm::any_of(wholeRows, [&](Value other) {
    return getClass(other) == getClass(tile);
  });
}

LogicalResult LayoutAssigner::require(Value tile, const ThreadLayout &layout) {
  auto [known, isNew] = layouts.try_emplace(getClass(tile), layout);
  if (isNew || known->second == layout)
    return success();
  MLIRContext *context = role.getContext();
  InFlightDiagnostic error =
      emitError(tile.getLoc())
      << "role '" << role.getName() << "' needs a " << tile.getType()
      << " in two layouts; pass it through a channel, by moving a stage that "
         "uses it to another role or giving its own stage a lead and a depth";
  error.attachNote() << "one is " << ThreadsAttr::get(context, known->second);
  error.attachNote() << "the other is " << ThreadsAttr::get(context, layout);
  return error;
}

LogicalResult LayoutAssigner::anchor(MmaOp op) {
  const MatrixAtom *atom = gpu.findMatrixAtom(op.getAtom());
  if (!atom)
    return op.emitOpError() << "names an atom that '" << gpu.getName()
                            << "' lacks";
  ThreadLayout result =
      spreadAtom(*atom, getShape(op), role.getWarps(), needsWholeRows(op));
  if (failed(require(op, result)))
    return failure();
  if (isa<SharedType>(op.getLhs().getType()))
    return success();
  return require(op.getLhs(), getALayout(*atom, result));
}

/// Neighbouring threads copy one line of a row.
LogicalResult LayoutAssigner::anchor(CopyOp op) {
  ThreadLayout layout = ThreadLayout::getBlocked(
      getShape(op.getSlot()),
      SharedLayout::kChunkBytes / op.getSlot().getType().getElementBytes(),
      SharedLayout::kLineBytes / SharedLayout::kChunkBytes,
      gpu.getLimits().warpSize, role.getWarps());
  op.setThreadsAttr(ThreadsAttr::get(op.getContext(), layout));
  return require(op.getRows(), layout.project(0));
}

/// Where nothing dictates, an accumulator's layout has the best chance of
/// agreeing with the role's other tiles.
ThreadLayout LayoutAssigner::getDefault(Value tile) {
  Coord size = getShape(tile);
  const MatrixAtom &atom = *gpu.getMatrixAtoms().front();
  if (role.getWarps() >= uint64_t(atom.getWarps()))
    if (ThreadLayout layout =
            spreadAtom(atom, size, role.getWarps(), needsWholeRows(tile));
        layout.covers(size))
      return layout;
  return ThreadLayout::getBlocked(size, /*run=*/1, /*threadsPerRow=*/1,
                                  gpu.getLimits().warpSize, role.getWarps());
}

void LayoutAssigner::apply(Value tile) {
  RankedTensorType type = getTileType(tile.getType()).cloneWithEncoding(
      ThreadsAttr::get(role.getContext(), layouts.at(getClass(tile))));
  tile.setType(isa<FutureType>(tile.getType())
                   ? Type(FutureType::get(role.getContext(), type))
                   : type);
}

LogicalResult LayoutAssigner::run() {
  forEachForwardedTile(role, [&](Value a, Value b) { classes.unionSets(a, b); });
  role.walk([&](Operation *op) { relate(op); });

  for (MmaOp op : collect<MmaOp>(role))
    if (failed(anchor(op)))
      return failure();
  for (CopyOp op : collect<CopyOp>(role))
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
    apply(tile);
  return success();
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
  for (RingOp ring : kernel.getBody()->getOps<RingOp>())
    assignOffsets(ring);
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
