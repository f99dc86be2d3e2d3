#include "dialect/Tile/Tile.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mlac::tile {

Coord countCodes(Value matrix) {
  Coord size = getShape(matrix);
  size[1] *= isPair(getElementTypeOrSelf(matrix)) ? 2 : 1;
  return size;
}

FloatType getCodeType(Value matrix) {
  Type element = getElementTypeOrSelf(matrix);
  return isPair(element) ? Float4E2M1FNType::get(matrix.getContext())
                         : cast<FloatType>(element);
}

Type Side::getElement() const { return getElementTypeOrSelf(factor); }

Coord Side::getUnit(Value operand) const {
  return countCodes(factor) / getShape(operand);
}

Product MmaOp::describe() {
  return {getSide(getSwapped()), getSide(!getSwapped()), getShape(*this),
          getReductionSize()};
}

Product IssueOp::describe() {
  bool swapped = getTensorRing(getSlot()).getSwapped();
  return {getSide(swapped), getSide(!swapped), getShape(getSlot()),
          getReductionSize()};
}

static LogicalResult verifyScales(Operation *op, Side side) {
  if (!side.scales)
    return success();
  auto scales = cast<ShapedType>(side.scales.getType());
  if (scales.getRank() == 2 && scales.getNumElements() > 0 &&
      isa<Float8E8M0FNUType, Float8E4M3FNType>(scales.getElementType()) &&
      side.getUnit(side.scales) * getShape(side.scales) ==
          countCodes(side.factor))
    return success();
  return op->emitOpError("expects scales of f8E8M0FNU or f8E4M3FN that divide "
                         "their factor into blocks, but found ")
         << scales;
}

template <typename OpT>
static LogicalResult verifyProduct(OpT op, ShapedType result) {
  ShapedType lhs = op.getLhs().getType(), rhs = op.getRhs().getType();
  if (lhs.getRank() != 2 || rhs.getRank() != 2 || result.getRank() != 2)
    return op.emitOpError("expects 2D operands and a 2D result");
  if (lhs.getElementType() != rhs.getElementType() &&
      rhs.getElementTypeBitWidth() != 8)
    return op.emitOpError()
           << "expects factors of one type, or an 'rhs' of FP8 or "
              "FP4, but found "
           << lhs << " and " << rhs;
  if (lhs.getDimSize(0) != result.getDimSize(0))
    return op.emitOpError() << "expects 'lhs' to have " << result.getDimSize(0)
                            << " rows, but found " << lhs;
  Coord used = Coord::along(op.getRhsReductionAxis(), op.getReductionSize(),
                            result.getDimSize(1));
  if (rhs.getDimSize(0) != used.row() ||
      countCodes(op.getRhs()).column() < used.column())
    return op.emitOpError()
           << "expects 'rhs' to have " << used.row() << " rows and at least "
           << used.column() << " columns, but found " << rhs;
  return failure(failed(verifyScales(op, op.getSide(false))) ||
                 failed(verifyScales(op, op.getSide(true))));
}

template <typename OpT>
static LogicalResult verifyProductByValue(OpT op) {
  RankedTensorType result = getTileType(op.getType());
  if (op.getAcc() && getTileType(op.getAcc().getType()) != result)
    return op.emitOpError() << "expects 'acc' to be a " << result
                            << ", but found " << op.getAcc().getType();
  return verifyProduct(op, result);
}

LogicalResult ContractOp::verify() { return verifyProductByValue(*this); }
LogicalResult MmaOp::verify() { return verifyProductByValue(*this); }

LogicalResult IssueOp::verify() {
  if (!getTensorRing(getSlot()))
    return emitOpError("expects a slot in tensor memory");
  return verifyProduct(*this, getSlot().getType());
}

LogicalResult RescaleOp::verify() {
  SharedType slot = getSlot().getType();
  if (!getTensorRing(getSlot()))
    return emitOpError("expects a slot in tensor memory");
  if (getShape(getFactors()).row() != slot.getDimSize(0))
    return emitOpError() << "expects " << slot.getDimSize(0)
                         << " factors, but found " << getFactors().getType();
  return success();
}

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

void readSlots(Operation *op, Effects &effects) {
  for (OpOperand &operand : op->getOpOperands())
    if (isa<SharedType>(operand.get().getType()))
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
}

void ContractOp::getEffects(Effects &effects) { readSlots(*this, effects); }

void IssueOp::getEffects(Effects &effects) {
  readSlots(*this, effects);
  effects.emplace_back(MemoryEffects::Write::get(), &getSlotMutable());
}

void MmaOp::getEffects(Effects &effects) {
  readSlots(*this, effects);
  // An `await` counts the MMAs in flight, so none may be merged or dropped.
  effects.emplace_back(MemoryEffects::Write::get());
}

int64_t AwaitOp::countLaterProducts() {
  Operation *product = getFuture().getDefiningOp();
  if (!product || product->getBlock() != (*this)->getBlock())
    return 0;
  return std::count_if(std::next(product->getIterator()),
                       (*this)->getIterator(), llvm::IsaPred<MmaOp>);
}

LogicalResult AwaitOp::verify() {
  Operation *product = getFuture().getDefiningOp();
  // Dominance, which counting relies on, is verified later.
  if (product && product->getBlock() == (*this)->getBlock() &&
      !product->isBeforeInBlock(*this))
    return success();
  if (int64_t later = countLaterProducts(); int64_t(getPending()) > later)
    return emitOpError() << "leaves " << getPending()
                         << " products pending, but only " << later
                         << " start after the one that it awaits";
  return success();
}

LogicalResult ExactIfOp::verify() {
  if (getRows() && getShape(getRows()).row() != getShape(getTile()).row())
    return emitOpError() << "expects " << getShape(getTile()).row()
                         << " 'rows', but found " << getRows().getType();
  return success();
}

} // namespace mlac::tile
