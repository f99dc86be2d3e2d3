#include "passes/Lowering/GPU/Boxes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "passes/Support/Kernels.h"
#include "runtime/Limits.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// The warps with rows of their own. Any others would repeat them.
static int64_t countCopyingWarps(CopyOp op) {
  ThreadLayout threads = op.getThreadsAttr().getLayout();
  return int64_t(1) << llvm::count_if(
             threads.getWarps(), [](Coord image) { return !image.isZero(); });
}

static int64_t countWarpRows(CopyOp op) {
  return getShape(op.getSlot()).row() / countCopyingWarps(op);
}

/// The bytes in a row of a panel, and so of a box.
static int64_t getBoxWidth(CopyOp op) {
  SharedType type = op.getSlot().getType();
  return type.getOffsets().getLayout().getPanelWidth() * type.getElementBytes();
}

/// Whether each warp has consecutive rows, in the swizzle that TMA writes.
static bool hasBoxLayout(CopyOp op) {
  SharedType type = op.getSlot().getType();
  ThreadLayout threads = op.getThreadsAttr().getLayout();
  int64_t rows = countWarpRows(op), height = getShape(op.getSlot()).row();
  for (auto [bit, image] : llvm::enumerate(threads.getWarps()))
    if (image != Coord((rows << bit) % height, 0))
      return false;
  return rows >= SharedLayout::kSwizzleRows && rows <= TensorMaps::kMaxRows &&
         type.getOffsets().getLayout() ==
             SharedLayout::getSwizzled(getShape(op.getSlot()),
                                       type.getElementBytes());
}

namespace {
/// An argument of the kernel that a copy reads.
struct Source {
  Value tensor;
  /// In a planar cache, the stride of a plane's rows; else 0.
  int64_t rowStride = 0;
  /// In a view of several caches, when this one is read and no earlier one.
  Value condition;
};
} // namespace

/// The stride of the rows of a plane, which `withRowStride` makes.
static std::optional<int64_t> getRowStride(memref::ReinterpretCastOp cast) {
  auto source = dyn_cast<MemRefType>(cast.getSource().getType());
  if (!source || source.getRank() < 3 ||
      source.getRank() != cast.getType().getRank())
    return std::nullopt;
  return getConstantIntValue(cast.getMixedStrides()[1]);
}

/// The arguments that `tensor` is one of, or none if it is something else.
static SmallVector<Source> findSources(Value tensor, int64_t rowStride = 0) {
  if (auto cast = tensor.getDefiningOp<memref::CastOp>())
    return findSources(cast.getSource(), rowStride);
  if (auto plane = tensor.getDefiningOp<memref::ReinterpretCastOp>())
    if (std::optional<int64_t> stride = getRowStride(plane))
      return findSources(plane.getSource(), *stride);
  if (auto select = tensor.getDefiningOp<arith::SelectOp>()) {
    SmallVector<Source> sources = findSources(select.getTrueValue(), rowStride),
                        others = findSources(select.getFalseValue(), rowStride);
    if (sources.size() != 1 || others.empty())
      return {};
    sources.front().condition = select.getCondition();
    sources.append(others);
    return sources;
  }
  auto argument = dyn_cast<BlockArgument>(tensor);
  if (!argument || !isa<KernelOp>(argument.getOwner()->getParentOp()))
    return {};
  return {{tensor, rowStride}};
}

bool usesTma(CopyOp op) {
  return op.getBoxes() && op.getSlot().getType().getRank() == 2;
}

std::string findTmaObstacle(CopyOp op) {
  if (!usesTma(op))
    return "";
  int64_t rows = getShape(op.getSlot()).row(),
          columns = getShape(op.getSlot()).column();
  if (rows < SharedLayout::kSwizzleRows)
    return llvm::formatv("a box needs {0} rows, but the tile has {1}",
                         SharedLayout::kSwizzleRows, rows);
  if (getBoxWidth(op) < TensorMaps::kMinRowBytes)
    return llvm::formatv(
        "a box needs rows of a multiple of {0} bytes, but the tile's have {1}",
        TensorMaps::kMinRowBytes,
        columns * op.getSlot().getType().getElementBytes());
  if (std::ssize(op.getOrigin()) > TensorMaps::kMaxRank)
    return llvm::formatv("a tensor map has at most {0} axes, but needs {1}",
                         TensorMaps::kMaxRank, op.getOrigin().size());
  if (findSources(op.getTensor()).empty())
    return "a tensor map can describe only a whole argument";
  for (const Source &source : findSources(op.getTensor()))
    if (int64_t extent = source.rowStride
                             ? source.rowStride
                             : op.getTensor().getType().getShape().back();
        op.getEnd() && int64_t(op.getEnd()) != extent)
      return "a box is padded only where the tensor's rows end";
  if (!op.getBarrier() || !hasBoxLayout(op))
    return "it needs a channel, and the layouts that a box has";
  return "";
}

/// On each axis, how much of the tensor one of `op`'s boxes covers.
static SmallVector<int64_t> getBox(CopyOp op) {
  SmallVector<int64_t> box(op.getOrigin().size(), 1);
  box[op.getAxis()] = countWarpRows(op);
  box.back() = getBoxWidth(op);
  return box;
}

/// The same for a map from which `op` gathers single rows. All other axes are
/// folded into the last that may have several rows.
static SmallVector<int64_t> getRowBox(CopyOp op) {
  ArrayRef<int64_t> shape = op.getTensor().getType().getShape();
  size_t axis = shape.size() - 2;
  while (axis > op.getAxis() && shape[axis] == 1)
    --axis;
  SmallVector<int64_t> box(shape.size(), 0);
  box[axis] = 1;
  box.back() = getBoxWidth(op);
  return box;
}

/// A map's entry in the function's attribute.
static Attribute describeMap(const Source &source, ArrayRef<int64_t> box) {
  SmallVector<int64_t> entry{cast<BlockArgument>(source.tensor).getArgNumber()};
  llvm::append_range(entry, box);
  if (source.rowStride)
    entry.push_back(source.rowStride);
  return DenseI64ArrayAttr::get(source.tensor.getContext(), entry);
}

/// The map serves only if the folded axes' strides are whole rows.
void Boxes::measureSteps(Emitter &b, Map &map, Value tensor, int64_t rowStride,
                         ArrayRef<int64_t> box) {
  size_t axis = llvm::find(box, 1) - box.begin();
  SmallVector<Value> strides =
      memref::ExtractStridedMetadataOp::create(b, tensor).getStrides();
  if (rowStride)
    strides[1] = b.index(rowStride);
  Value unit = b.max(strides[axis], 1);
  for (Value stride : ArrayRef(strides).take_front(axis)) {
    map.steps.push_back(b.toI32(b.div(stride, unit)));
    Value isWhole =
        b.bitAnd(b.atLeast(stride, 0), b.equal(b.rem(stride, unit), 0));
    map.isMade = b.select(isWhole, map.isMade, 0);
  }
  map.steps.push_back(b.i32(1));
}

Boxes::Boxes(Emitter &b, KernelOp kernel, const GpuTarget &gpu)
    : instructions(gpu.getTensorMaps()) {
  auto add = [&](Attribute entry) -> Map * {
    if (maps.contains(entry))
      return nullptr;
    Block &body = *kernel.getBody();
    Map &map = maps[entry];
    map.address =
        body.addArgument(b.getType<LLVM::LLVMPointerType>(), kernel.getLoc());
    map.isMade = body.addArgument(b.getI32Type(), kernel.getLoc());
    instructions->prefetch(b, map.address);
    return &map;
  };
  auto copies = llvm::filter_to_vector(collect<CopyOp>(kernel), usesTma);
  for (CopyOp op : copies)
    for (const Source &source : findSources(op.getTensor()))
      add(describeMap(source, getBox(op)));

  // Gathering needs a second map beside each, and a launch's parameters hold
  // only so many.
  gathersRows = !maps.empty() && instructions->getGatheredRows() != 0 &&
                2 * maps.size() <= runtime::kMaxTensorMaps;
  for (CopyOp op : copies) {
    if (!gathersRows || op.getMulticast())
      continue;
    SmallVector<int64_t> box = getRowBox(op);
    for (const Source &source : findSources(op.getTensor()))
      if (Map *map = add(describeMap(source, box)))
        measureSteps(b, *map, source.tensor, source.rowStride, box);
  }
}

Boxes::Map Boxes::getMap(Emitter &b, Value tensor,
                         ArrayRef<int64_t> box) const {
  SmallVector<Source> sources = findSources(tensor);
  Map map = maps.lookup(describeMap(sources.pop_back_val(), box));
  for (const Source &source : llvm::reverse(sources)) {
    Map own = maps.lookup(describeMap(source, box));
    map.address =
        LLVM::SelectOp::create(b, source.condition, own.address, map.address);
    map.isMade = b.select(source.condition, own.isMade, map.isMade);
    for (auto [step, ownStep] : llvm::zip_equal(map.steps, own.steps))
      step = b.select(source.condition, ownStep, step);
  }
  return map;
}

void Boxes::declare(func::FuncOp function) const {
  if (maps.empty())
    return;
  Builder b(function);
  function.setType(b.getFunctionType(function.front().getArgumentTypes(), {}));
  function->setAttr(
      TileDialect::kTensorMapsAttr,
      b.getArrayAttr(llvm::to_vector(llvm::make_first_range(maps))));
}

/// Just after the last op of its block that gives `op` its rows.
static OpBuilder::InsertPoint findRowsKnown(CopyOp op) {
  Block::iterator point = op->getIterator();
  auto givesRows = [&](Operation &earlier) {
    return llvm::any_of(earlier.getResults(), [&](Value result) {
      return result == op.getRows() || result == op.getOuter();
    });
  };
  while (point != op->getBlock()->begin() && !givesRows(*std::prev(point)))
    --point;
  return {op->getBlock(), point};
}

namespace {
/// A warp's rows, if they are consecutive and valid. All lanes agree.
struct Run {
  Value holds, first, outer;
};
} // namespace

static Run findRun(Emitter &b, const Thread &thread, const RowNumbers &rows,
                   int64_t count) {
  Run run{.first = thread.gpu.makeUniform(b, rows.values.front())};
  if (!rows.outer.empty())
    run.outer = thread.gpu.makeUniform(b, rows.outer.front());
  Value own =
      b.add(run.first, b.rem(thread.getCoordinate(b, rows.layout, 0), count));
  Value holds = b.atLeast(run.first, 0);
  for (Coord row : rows.getElements()) {
    holds = b.bitAnd(holds, b.equal(rows[row], b.add(own, row.row())));
    if (run.outer)
      holds = b.bitAnd(holds, b.equal(rows.getOuter(row), run.outer));
  }
  run.holds = thread.gpu.voteAll(b, holds);
  return run;
}

/// Calls `copy` with where each panel of the warp's rows goes, and its first
/// byte in a row.
static void forEachPanel(Emitter &b, const Thread &thread, CopyOp op, Slot slot,
                         function_ref<void(Value, Value)> copy) {
  Value column = b.mul(b.toI32(op.getOrigin().back()),
                       op.getTensor().getType().getElementTypeBitWidth() / 8);
  Value to = b.advance(slot.address,
                       b.mul(thread.warp, countWarpRows(op) * getBoxWidth(op)));
  int64_t panelBytes =
      slot.getLayout().getPanelSize() * slot.type.getElementBytes();
  for (int64_t panel : llvm::seq(slot.type.getBytes() / panelBytes))
    copy(b.advance(to, panel * panelBytes),
         b.add(column, panel * getBoxWidth(op)));
}

static int64_t countWarpBytes(CopyOp op) {
  return op.getSlot().getType().getBytes() / countCopyingWarps(op);
}

/// The warp's first lane gets its other rows' numbers, and starts all copies.
void Boxes::emitGathers(Emitter &b, const Thread &thread, CopyOp op,
                        const RowNumbers &rows, Slot slot,
                        const Map &map) const {
  Value origin = b.i32(0);
  for (auto [index, step] : llvm::zip(op.getOrigin(), map.steps))
    origin = b.add(b.mul(b.toI32(index), step), origin);
  SmallVector<Value> numbers(countWarpRows(op));
  for (Coord row : rows.getElements()) {
    Value number = b.add(b.mul(rows[row], map.steps[op.getAxis()]), origin);
    if (Value outer = rows.getOuter(row))
      number = b.add(b.mul(outer, map.steps[op.getAxis() - 1]), number);
    numbers[row.row()] = b.select(b.atLeast(rows[row], 0), number, -1);
  }
  for (auto [bit, image] : llvm::enumerate(rows.layout.getLanes()))
    for (int64_t row : llvm::seq(std::ssize(numbers)))
      if (image.row() && numbers[row] && !(row & image.row()))
        numbers[row + image.row()] =
            thread.gpu.shuffleXor(b, numbers[row], 1 << bit);

  int64_t count = instructions->getGatheredRows();
  b.when(b.equal(thread.gpu.getLaneId(b), 0), [&] {
    instructions->expect(b, op.getBarrier(), countWarpBytes(op));
    forEachPanel(b, thread, op, slot, [&](Value to, Value byte) {
      for (int64_t row = 0; row < std::ssize(numbers); row += count)
        instructions->startGather(
            b, b.advance(to, row * getBoxWidth(op)), map.address,
            ArrayRef(numbers).slice(row, count), byte, op.getBarrier());
    });
  });
}

void Boxes::emitCopy(Emitter &b, const Thread &thread, CopyOp op,
                     const RowNumbers &rows, Slot slot,
                     function_ref<void()> byRows) const {
  if (!usesTma(op))
    return byRows();
  Map map = getMap(b, op.getTensor(), getBox(op));

  // Test the rows early: any work between the slot's release and the copy
  // delays the readers.
  int64_t count = countWarpRows(op);
  OpBuilder::InsertPoint here = b.saveInsertionPoint();
  b.restoreInsertionPoint(findRowsKnown(op));
  Run run = findRun(b, thread, rows, count);
  b.restoreInsertionPoint(here);

  auto inBoxes = [&] {
    auto origin = llvm::map_to_vector(
        op.getOrigin(), [&](Value index) { return b.toI32(index); });
    origin[op.getAxis()] = b.add(origin[op.getAxis()], run.first);
    if (run.outer)
      origin[op.getAxis() - 1] = b.add(origin[op.getAxis() - 1], run.outer);
    instructions->expect(b, op.getBarrier(), countWarpBytes(op));
    // In a multicast, every block finds the same rows, so each block copies
    // those of only some warps.
    int64_t blocks = op.getMulticast() ? thread.blocks : 1;
    b.when(b.equal(b.rem(b.add(thread.warp, thread.rank), blocks), 0), [&] {
      forEachPanel(b, thread, op, slot, [&](Value to, Value byte) {
        origin.back() = byte;
        instructions->startCopy(b, to, map.address, origin, op.getBarrier(),
                                blocks, op.getOnce());
      });
    });
  };
  auto scattered = [&] {
    if (!gathersRows || op.getMulticast())
      return byRows();
    Map ofRows = getMap(b, op.getTensor(), getRowBox(op));
    b.branch(
        b.less(b.i32(0), ofRows.isMade),
        [&] { emitGathers(b, thread, op, rows, slot, ofRows); }, byRows);
  };
  int64_t idleWarps = op.getThreadsAttr().getLayout().getReplicaMask() &
                      -thread.gpu.getLimits().warpSize;
  b.when(thread.isFirst(b, idleWarps), [&] {
    b.branch(
        b.bitAnd(run.holds, b.less(b.i32(0), map.isMade)),
        [&] { b.when(thread.gpu.elect(b), inBoxes); }, scattered);
  });
}

} // namespace mlac
