#include "passes/Lowering/GPU/Placed.h"

#include "passes/Lowering/GPU/Boxes.h"
#include "passes/Lowering/GPU/Packed.h"
#include "passes/Support/Diagnostics.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/TensorSlot.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

static bool lacksLayout(Type type) {
  if (auto slot = dyn_cast<SharedType>(type))
    return !slot.getOffsets();
  RankedTensorType tile = getTileType(type);
  return tile && !isa_and_present<ThreadsAttr>(tile.getEncoding());
}

static LogicalResult verifyFold(FoldOp op) {
  if (lacksLayout(op.getTile().getType()))
    return op.emitOpError("has no layout; run mla-assign-layouts first");
  ThreadLayout layout = getThreadLayout(op.getTile());
  for (Coord image : layout.getWarps())
    if (image.row() > 0 && image.row() < op.getGroup())
      return emitStageError(op)
             << "cannot sum rows that span warps; 'swap' the product";
  if (getThreadLayout(op) != layout.fold(getShape(op.getTile()), op.getGroup()))
    return emitStageError(op) << "cannot give its result this layout";
  return success();
}

static LogicalResult verifyColumns(Operation *op) {
  Value fine = op->getOperand(0), coarse = op->getResult(0);
  if (isa<RepeatOp>(op))
    std::swap(fine, coarse);
  ThreadLayout layout = getThreadLayout(fine);
  auto swap = dyn_cast<SwapColumnsOp>(op);
  for (Coord image : layout.getWarps())
    if (swap ? image.column() == int64_t(swap.getDistance())
             : image.column() != 0 && image.column() < getColumnSpan(op))
      return emitStageError(op)
             << "cannot " << (swap ? "swap columns of" : "reduce")
             << " rows that span warps; pass the tile through a channel, with "
                "a "
                "'to' on its step";
  auto slice = dyn_cast<SliceOp>(op);
  if (slice &&
      slice.getStart() % llvm::PowerOf2Ceil(layout.getThreadMask(1) + 1) != 0)
    return emitStageError(op)
           << "cannot take a slice from the middle of a thread's columns";
  bool isWhole = getTileType(coarse.getType()).getRank() == 1;
  if (getThreadLayout(coarse) !=
      (slice     ? layout
       : isWhole ? layout.project(0)
                 : layout.coarsen(getShape(fine) / getShape(coarse))))
    return emitStageError(op) << "cannot give its result this layout";
  return success();
}

/// Whether each block of `unit` of a tile is within one warp.
static bool keepsBlocksInWarps(const ThreadLayout &layout, Coord unit) {
  return llvm::all_of(layout.getWarps(), [&](Coord image) {
    return image.isZero() || !(image / unit).isZero();
  });
}

/// Each of `op`'s results has an element for a block of `tile`, and a thread
/// has `run` consecutive columns of that.
static LogicalResult verifyCodes(Operation *op, Value tile, int64_t run,
                                 const GpuTarget &gpu) {
  FloatType type = getCodeType(op->getResult(0));
  if (!type.isF16() && !gpu.narrowsTo(type))
    return emitStageError(op) << "needs to round to " << type << ", which '"
                              << gpu.getName() << "' cannot";
  ThreadLayout layout = getThreadLayout(tile);
  bool isPossible = layout.getRun(getShape(tile), 1) >= run;
  for (Value result : op->getResults()) {
    Coord unit = getShape(tile) / getShape(result);
    isPossible &= keepsBlocksInWarps(layout, unit) &&
                  getThreadLayout(result) == layout.coarsen(unit);
  }
  if (isPossible)
    return success();
  return emitStageError(op)
         << "cannot work in these layouts; "
         << (type.isF16()
                 ? "these 'partials' need one warp to hold all that share a "
                   "scale"
                 : "pass its tile through a channel, with a 'to' on its step");
}

static LogicalResult verifyTranscode(TranscodeOp op, const GpuTarget &gpu) {
  if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<SharedType>))
    return emitStageError(op)
           << "reads only shared memory; pass its rows through a "
              "channel, with a 'to' on their step";
  return verifyCodes(op, op.getValues(), mla::kMxGroup, gpu);
}

/// Whether a warp's lanes have a slot's consecutive chunks or words, but for
/// its swizzle.
static bool isInLaneOrder(CopyOp op) {
  SharedType slot = op.getSlot().getType();
  SharedLayout plain = slot.getOffsets().getLayout().withoutSwizzle();
  ThreadLayout layout = op.getThreadsAttr().getLayout();
  int64_t run = slot.getRank() == 1
                    ? 1
                    : SharedLayout::kChunkBytes / slot.getElementBytes();
  return llvm::all_of(llvm::enumerate(layout.getLanes()), [&](auto lane) {
    return lane.value().isZero() ||
           plain.getOffset(lane.value()) == run << lane.index();
  });
}

static LogicalResult verifyIssue(IssueOp op) {
  Product product = op.describe();
  int64_t scales = 0;
  for (Value tile :
       {product.a.factor, product.b.factor, product.a.scales, product.b.scales})
    if (tile && !isa<SharedType>(tile.getType()))
      return emitStageError(op) << "reads only shared memory";
  for (Value tile : {product.a.scales, product.b.scales})
    scales += tile ? cast<SharedType>(tile.getType()).getNumElements() : 0;
  if (scales > TensorMemory::kScaleColumns * TensorMemory::kScaleBlock.row())
    return emitStageError(op)
           << "has more scales than tensor memory keeps room for";
  return success();
}

static LogicalResult verifyOp(Operation *op, const GpuTarget &gpu) {
  if (isa<ChannelOp, ContractOp, ExactIfOp, ForEachItemOp, StageOp>(op))
    return op->emitOpError("must be lowered before mla-distribute");
  if (auto ring = dyn_cast<RingOp>(op); ring && !ring.getOffset())
    return op->emitOpError("has no offset; run mla-allocate first");
  if (auto table = dyn_cast<TableOp>(op); table && !table.getOffset())
    return op->emitOpError("has no offset; run mla-allocate first");
  if (auto exchange = dyn_cast<ExchangeOp>(op);
      exchange && int(exchange.getMask()) >= gpu.getLimits().warpSize)
    return op->emitOpError("reaches beyond the warp");
  if (auto sum = dyn_cast<SumLanesOp>(op);
      sum && int(sum.getLanes()) > gpu.getLimits().warpSize)
    return op->emitOpError("reaches beyond the warp");
  auto copy = dyn_cast<CopyOp>(op);
  auto rescale = dyn_cast<RescaleOp>(op);
  if (auto slot = dyn_cast<SlotOp>(op); slot && getTensorRing(slot))
    return success(TensorSlot::of(slot.getRingOp(), gpu).has_value());
  if (llvm::any_of(op->getResultTypes(), lacksLayout) ||
      (copy && !copy.getThreads()) || (rescale && !rescale.getThreads()))
    return op->emitOpError("has no layout; run mla-assign-layouts first");
  if ((copy && !gpu.getLimits().hasAsyncCopy) ||
      (copy && copy.getBoxes() && !gpu.getTensorMaps()) ||
      (isa<PrefetchOp>(op) && !gpu.getLimits().hasBulkPrefetch))
    return op->emitOpError()
           << "needs an instruction that '" << gpu.getName() << "' lacks";
  if (copy && gpu.getLimits().copiesInLaneOrder && !isInLaneOrder(copy))
    return emitStageError(op)
           << "cannot fill this slot in the order of its lanes, as '"
           << gpu.getName() << "' must; gather 'in registers'";
  if (std::string obstacle = copy ? findTmaObstacle(copy) : "";
      !obstacle.empty())
    return emitStageError(op) << "cannot copy 'in boxes': " << obstacle;
  if (auto mma = dyn_cast<MmaOp>(op); mma && !gpu.findMatrixAtom(mma.getAtom()))
    return op->emitOpError()
           << "names an atom that '" << gpu.getName() << "' lacks";
  if (auto mma = dyn_cast<MmaOp>(op))
    if (auto role = op->getParentOfType<RoleOp>();
        !role || int64_t(role.getWarps()) <
                     gpu.findMatrixAtom(mma.getAtom())->getWarps())
      return op->emitOpError(
          "is not in a role with the warps that its atom needs");
  if (auto role = dyn_cast<RoleOp>(op);
      role && role.getRegisters() && gpu.getLimits().tradingWarps == 0)
    return op->emitOpError()
           << "trades registers, which '" << gpu.getName() << "' cannot do";
  if (auto fetch = dyn_cast<FetchOp>(op);
      fetch && !canDecode(getThreadLayout(fetch)))
    return emitStageError(op) << "cannot decode in this layout; pass the tile "
                                 "through a channel, with a 'to' on its step";
  if (auto await = dyn_cast<AwaitOp>(op);
      await && !await.getFuture().getDefiningOp<MmaOp>())
    return op->emitOpError("expects its future to come from 'mla_tile.mma'");
  if (isa<ReduceOp, RepeatOp, SliceOp, SwapColumnsOp>(op) &&
      !lacksLayout(op->getOperand(0).getType()))
    return verifyColumns(op);
  if (auto fold = dyn_cast<FoldOp>(op))
    return verifyFold(fold);
  if (auto encode = dyn_cast<EncodeOp>(op);
      encode && !lacksLayout(encode.getTile().getType()))
    return verifyCodes(
        op, encode.getTile(),
        isPair(encode.getCodes().getType().getElementType()) ? 2 : 1, gpu);
  if (auto transcode = dyn_cast<TranscodeOp>(op))
    return verifyTranscode(transcode, gpu);
  if (auto issue = dyn_cast<IssueOp>(op))
    return verifyIssue(issue);
  return success();
}

LogicalResult verifyPlaced(KernelOp kernel, const GpuTarget &gpu) {
  return failure(kernel
                     .walk<WalkOrder::PreOrder>([&](Operation *op) {
                       return WalkResult(verifyOp(op, gpu));
                     })
                     .wasInterrupted());
}

} // namespace mlac
