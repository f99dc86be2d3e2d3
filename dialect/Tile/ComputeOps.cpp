#include "dialect/Tile/Tile.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace mlac::tile {

static SmallVector<Type> getScalarTypes(MLIRContext *context, size_t rank,
                                        ValueRange operands) {
  SmallVector<Type> types(rank, IntegerType::get(context, 32));
  for (Value operand : operands)
    types.push_back(getElementTypeOrSelf(operand));
  return types;
}

void MapOp::build(OpBuilder &builder, OperationState &state,
                  ArrayRef<int64_t> shape, const MapInputs &inputs,
                  function_ref<Value(MapScalars)> body) {
  build(builder, state, Type(), inputs.tiles, inputs.rows, inputs.columns);
  OpBuilder::InsertionGuard guard(builder);
  Block *block = builder.createBlock(state.regions.front().get());
  for (Type type :
       getScalarTypes(builder.getContext(), shape.size(), state.operands))
    block->addArgument(type, state.location);

  ValueRange arguments = block->getArguments();
  Value element = body(
      {arguments.take_front(shape.size()), arguments.drop_front(shape.size())});
  YieldOp::create(builder, state.location, element);
  state.types = {RankedTensorType::get(shape, element.getType())};
}

LogicalResult MapOp::verifyRegions() {
  ArrayRef<int64_t> shape = getType().getShape();
  if (shape.size() == 1 && getNumOperands() != getTiles().size())
    return emitOpError("expects no 'rows' or 'columns' for a 1D result");
  for (auto [name, operands, expected] :
       {std::tuple("tiles", getTiles(), shape),
        std::tuple("rows", getRows(), shape.take_front()),
        std::tuple("columns", getColumns(), shape.take_back())})
    for (Type type : operands.getTypes())
      if (cast<ShapedType>(type).getShape() != expected)
        return emitOpError() << "expects '" << name << "' of shape ["
                             << expected << "], but found " << type;

  SmallVector<Type> scalars =
      getScalarTypes(getContext(), shape.size(), getOperands());
  if (!llvm::equal(getBody()->getArgumentTypes(), scalars))
    return emitOpError("expects its region to take (")
           << scalars << "), but found (" << getBody()->getArgumentTypes()
           << ")";
  auto yield = dyn_cast<YieldOp>(getBody()->back());
  Type element = getType().getElementType();
  if (!yield || !llvm::equal(yield.getOperandTypes(), ArrayRef(element)))
    return emitOpError("expects its region to yield one ") << element;

  auto startWith = [](ValueRange vectors, Type type) {
    return !vectors.empty() && getElementTypeOrSelf(vectors.front()) == type;
  };
  Builder b(getContext());
  if ((getUnlessOne() || getUnlessInRange() || getUnlessFinite()) &&
      !llvm::equal(getTiles().getTypes(), getOperation()->getResultTypes()))
    return emitOpError(
        "may be skipped, so expects one tile, of its result's type");
  if (getUnlessOne() &&
      (getUnlessInRange() || !startWith(getRows(), b.getF32Type())))
    return emitOpError("expects 'unless_one' alone, and with 'rows' of f32");
  if (getUnlessFinite() &&
      (getUnlessOne() || getUnlessInRange() || !element.isF32()))
    return emitOpError("expects 'unless_finite' alone, and with a tile of f32");
  if (getUnlessInRange() &&
      (!startWith(getColumns(), b.getI32Type()) ||
       llvm::any_of(getRows().take_front(2), [&](Value bounds) {
         return !startWith(bounds, b.getI32Type());
       })))
    return emitOpError(
        "expects 'unless_in_range' to have 'columns', and any 'rows', of i32");
  return success();
}

void MapOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (getNumOperands() == 0 && !getType().getEncoding())
    effects.emplace_back(MemoryEffects::Allocate::get(),
                         getOperation()->getResult(0));
}

Value MapOp::inlineElement(OpBuilder &builder, ValueRange arguments) {
  IRMapping mapping;
  mapping.map(getBody()->getArguments(), arguments);
  for (Operation &op : getBody()->without_terminator())
    builder.clone(op, mapping);
  return mapping.lookupOrDefault(getBody()->getTerminator()->getOperand(0));
}

/// Checks that `coarse` has an element for each power of two of `fine`'s
/// columns.
static LogicalResult verifyGroups(Operation *op, Value fine, Value coarse) {
  Coord from = getShape(fine), to = getShape(coarse);
  if (from.row() == to.row() && to.column() > 0 &&
      from.column() % to.column() == 0 &&
      llvm::isPowerOf2_64(from.column() / to.column()))
    return success();
  return op->emitOpError() << "expects the same rows, and groups of a power of "
                              "two of columns, but found "
                           << fine.getType() << " and " << coarse.getType();
}

int64_t ReduceOp::getGroup() {
  return getShape(getTile()).column() / getShape(getResult()).column();
}

LogicalResult ReduceOp::verify() {
  if (getType().getRank() == 2)
    return verifyGroups(*this, getTile(), getResult());
  int64_t rows = getShape(getTile()).row();
  if (getShape(getResult()).row() != rows)
    return emitOpError() << "expects a result of " << rows
                         << " elements, but found " << getType();
  return success();
}

Value ReduceOp::combine(Emitter &b, Value lhs, Value rhs) {
  switch (getKind()) {
  case ReductionKind::Add:
    return b.add(lhs, rhs);
  case ReductionKind::Max:
    return b.max(lhs, rhs);
  case ReductionKind::Maximum:
    return arith::MaximumFOp::create(b, lhs, rhs);
  }
  llvm_unreachable("unknown reduction");
}

LogicalResult FoldOp::verify() {
  Coord from = getShape(getTile()), to = getShape(getResult());
  if (getShape(getWeights()).row() != from.row())
    return emitOpError() << "expects " << from.row() << " weights, but found "
                         << getWeights().getType();
  if (to.row() == 0 || from != Coord(to.row() * getGroup(), to.column()) ||
      !llvm::isPowerOf2_64(getGroup()))
    return emitOpError("expects to divide the rows by a power of two, and to "
                       "keep the columns, but found ")
           << getType();
  return success();
}

LogicalResult RepeatOp::verify() {
  return verifyGroups(*this, getResult(), getTile());
}

LogicalResult SwapColumnsOp::verify() {
  uint64_t columns = getType().getDimSize(1);
  if (getShape(getTile()) != getShape(getResult()) ||
      getDistance() >= columns || columns % (2 * getDistance()) != 0)
    return emitOpError() << "expects to keep a shape with a multiple of twice "
                         << getDistance() << " columns, but found "
                         << getTile().getType() << " and " << getType();
  return success();
}

LogicalResult SliceOp::verify() {
  Coord whole = getShape(getTile()), part = getShape(getResult());
  if (part.row() != whole.row() ||
      int64_t(getStart()) > whole.column() - part.column())
    return emitOpError() << "expects all rows and some columns of "
                         << getTile().getType() << ", but found " << getType()
                         << " from " << getStart();
  return success();
}

} // namespace mlac::tile
