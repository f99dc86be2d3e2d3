#include "passes/Lowering/Boxes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "passes/Kernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

static int64_t countWarpRows(CopyOp op) {
  return getShape(op.getSlot()).row() >>
         op.getThreadsAttr().getLayout().getWarps().size();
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
         slot.getPanelWidth() * bytes == SharedLayout::kLineBytes &&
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
  entry.back() = SharedLayout::kLineBytes;
  entry.insert(entry.begin(), tensor.getArgNumber());
  return DenseI64ArrayAttr::get(op.getContext(), entry);
}

Boxes::Boxes(KernelOp kernel, const GpuTarget &gpu)
    : instructions(gpu.getTensorMaps()) {
  Builder b(kernel);
  auto addArgument = [&](Type type) {
    return kernel.getBody()->addArgument(type, kernel.getLoc());
  };
  for (CopyOp op : collect<CopyOp>(kernel))
    if (Attribute entry = describeMap(op);
        instructions && entry && !maps.contains(entry))
      maps[entry] = {addArgument(b.getType<LLVM::LLVMPointerType>()),
                     addArgument(b.getI32Type())};
}

void Boxes::prefetch(Emitter &b) const {
  for (const Map &map : llvm::make_second_range(maps))
    instructions->prefetch(b, map.address);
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
  run.holds = thread.gpu.getTensorMaps()->agree(b, holds);
  return run;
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
    Value column = b.mul(origin.back(),
                         op.getTensor().getType().getElementTypeBitWidth() / 8);
    Value to = b.advance(slot.address,
                         b.mul(thread.warp, count * SharedLayout::kLineBytes));
    int64_t panelBytes =
        slot.getLayout().getPanelSize() * slot.type.getElementBytes();
    int64_t panels = slot.type.getBytes() / panelBytes;
    instructions->expect(b, op.getBarrier(),
                         panels * count * SharedLayout::kLineBytes);
    // Every block's warp finds the same run, so the warps take turns.
    int64_t blocks = op.getMulticast() ? thread.blocks : 1;
    b.when(b.equal(b.rem(b.add(thread.warp, thread.rank), blocks), 0), [&] {
      for (int64_t panel : llvm::seq(panels)) {
        origin.back() = b.add(column, panel * SharedLayout::kLineBytes);
        instructions->startCopy(b, b.advance(to, panel * panelBytes),
                                map.address, origin, op.getBarrier(), blocks);
      }
    });
  };
  b.branch(
      b.bitAnd(run.holds, b.less(b.i32(0), map.isMade)),
      [&] { b.when(instructions->elect(b), inBoxes); }, byRows);
}

} // namespace mlac
