#include "passes/Lowering/Boxes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "passes/Kernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

static int64_t countWarpRows(CopyOp op) {
  return getShape(op.getSlot()).row() >>
         op.getThreadsAttr().getLayout().getWarps().size();
}

/// The bytes in a row of a panel, and so of a box.
static int64_t getBoxWidth(CopyOp op) {
  SharedType type = op.getSlot().getType();
  return type.getOffsets().getLayout().getPanelWidth() * type.getElementBytes();
}

/// Whether each warp's part of each panel is what a box becomes.
static bool hasBoxLayout(CopyOp op) {
  SharedType type = op.getSlot().getType();
  ThreadLayout threads = op.getThreadsAttr().getLayout();
  SharedLayout slot = type.getOffsets().getLayout();
  int64_t rows = countWarpRows(op), bytes = type.getElementBytes();
  for (auto [bit, image] : llvm::enumerate(threads.getWarps()))
    if (image != Coord(rows << bit, 0))
      return false;
  return type.getRank() == 2 && rows >= SharedLayout::kSwizzleRows &&
         rows <= TensorMaps::kMaxRows &&
         getBoxWidth(op) >= TensorMaps::kMinRowBytes &&
         slot == SharedLayout::getSwizzled(getShape(op.getSlot()), bytes);
}

/// The map that `op` needs, or null if it moves no boxes.
static Attribute describeMap(CopyOp op) {
  auto tensor = dyn_cast<BlockArgument>(op.getTensor());
  if (!op.getBarrier() || !tensor ||
      !isa<KernelOp>(tensor.getOwner()->getParentOp()) ||
      std::ssize(op.getOrigin()) > TensorMaps::kMaxRank || !hasBoxLayout(op))
    return nullptr;
  SmallVector<int64_t> entry(op.getOrigin().size(), 1);
  entry[op.getAxis()] = countWarpRows(op);
  entry.back() = getBoxWidth(op);
  entry.insert(entry.begin(), tensor.getArgNumber());
  return DenseI64ArrayAttr::get(op.getContext(), entry);
}

/// The map from which `op` could gather single rows, or null. All other axes
/// are folded into the last that may have several rows.
static Attribute describeRowMap(CopyOp op, const TensorMaps *instructions) {
  if (!describeMap(op) || op.getMulticast() || !instructions->getGatheredRows())
    return nullptr;
  ArrayRef<int64_t> shape = op.getTensor().getType().getShape();
  size_t axis = shape.size() - 2;
  while (axis > op.getAxis() && shape[axis] == 1)
    --axis;
  SmallVector<int64_t> entry(shape.size(), 0);
  entry[axis] = 1;
  entry.back() = getBoxWidth(op);
  entry.insert(entry.begin(),
               cast<BlockArgument>(op.getTensor()).getArgNumber());
  return DenseI64ArrayAttr::get(op.getContext(), entry);
}

/// The map serves only if the folded axes' strides are whole rows.
void Boxes::measureSteps(Emitter &b, Map &map, Value tensor,
                         ArrayRef<int64_t> box) {
  size_t axis = llvm::find(box, 1) - box.begin();
  ValueRange strides =
      memref::ExtractStridedMetadataOp::create(b, tensor).getStrides();
  Value unit = b.max(strides[axis], 1);
  for (Value stride : strides.take_front(axis)) {
    map.steps.push_back(b.toI32(b.div(stride, unit)));
    map.isMade = b.select(b.equal(b.rem(stride, unit), 0), map.isMade, 0);
  }
  map.steps.push_back(b.i32(1));
}

Boxes::Boxes(Emitter &b, KernelOp kernel, const GpuTarget &gpu)
    : instructions(gpu.getTensorMaps()) {
  auto add = [&](Attribute entry) -> Map * {
    if (!entry || maps.contains(entry))
      return nullptr;
    Block &body = *kernel.getBody();
    Map &map = maps[entry];
    map.address =
        body.addArgument(b.getType<LLVM::LLVMPointerType>(), kernel.getLoc());
    map.isMade = body.addArgument(b.getI32Type(), kernel.getLoc());
    instructions->prefetch(b, map.address);
    return &map;
  };
  if (!instructions)
    return;
  for (CopyOp op : collect<CopyOp>(kernel)) {
    add(describeMap(op));
    Attribute entry = describeRowMap(op, instructions);
    if (Map *map = add(entry))
      measureSteps(b, *map, op.getTensor(),
                   cast<DenseI64ArrayAttr>(entry).asArrayRef().drop_front());
  }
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
  run.holds = thread.gpu.agree(b, holds);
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
  return op.getSlot().getType().getBytes() >>
         op.getThreadsAttr().getLayout().getWarps().size();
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
  const auto *found = maps.find(describeMap(op));
  if (found == maps.end())
    return byRows();
  const Map &map = found->second;

  // Readers wait out whatever lies between the slot's release and the copy.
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
    // Every block's warp finds the same run, so the warps take turns.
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
    const auto *ofRows = maps.find(describeRowMap(op, instructions));
    if (ofRows == maps.end())
      return byRows();
    b.branch(
        b.less(b.i32(0), ofRows->second.isMade),
        [&] { emitGathers(b, thread, op, rows, slot, ofRows->second); },
        byRows);
  };
  b.branch(
      b.bitAnd(run.holds, b.less(b.i32(0), map.isMade)),
      [&] { b.when(thread.gpu.elect(b), inBoxes); }, scattered);
}

} // namespace mlac
