#include "dialect/MLA/RowProgram.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mlac::mla {

/// Whether a vector of `fine` elements has a power of two for each of `coarse`.
static bool isInGroups(int64_t fine, int64_t coarse) {
  return coarse > 0 && fine % coarse == 0 && llvm::isPowerOf2_64(fine / coarse);
}

/// Checks that all that gives a static size to an axis of the rows agrees.
static LogicalResult verifyRowCounts(MapRowsOp op, int64_t axis) {
  int64_t count = ShapedType::kDynamic;
  if (APInt known; matchPattern(op.getSizes()[axis], m_ConstantInt(&known))) {
    count = known.getSExtValue();
    if (count < 0)
      return op.emitOpError()
             << "expects a size for axis " << axis << ", but found " << count;
  }
  auto match = [&](Value tensor, int64_t own, StringRef verb) -> LogicalResult {
    int64_t size = cast<ShapedType>(tensor.getType()).getDimSize(own);
    if (ShapedType::isDynamic(count))
      count = size;
    if (ShapedType::isDynamic(size) || size == count)
      return success();
    return op.emitOpError() << "has " << count << " rows on axis " << axis
                            << ", but " << verb << " " << tensor.getType();
  };
  for (Value result : op.getResults())
    if (failed(match(result, axis, "gives")))
      return failure();
  WalkResult walk = op.walk([&](RowOp row) {
    for (auto [own, rows] : llvm::enumerate(row.getAxes()))
      for (Value tensor : {Value(row.getTensor()), Value(row.getScales())})
        if (tensor && rows == axis && failed(match(tensor, own, "reads")))
          return WalkResult::interrupt();
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

LogicalResult MapRowsOp::verifyRegions() {
  if (failed(verifyRowProgram(getRegion())) ||
      failed(verifyRowResults(*this, *getBody(), getSizes().size())))
    return failure();
  for (int64_t axis : llvm::seq(std::ssize(getSizes())))
    if (failed(verifyRowCounts(*this, axis)))
      return failure();
  return success();
}

void RowOp::build(OpBuilder &builder, OperationState &state, Value tensor,
                  ArrayRef<int64_t> along, ValueRange indices) {
  auto type = cast<RankedTensorType>(tensor.getType());
  bool hasFeatures = type.getRank() > std::ssize(along);
  build(builder, state,
        hasFeatures ? type.clone(type.getShape().back())
                    : type.getElementType(),
        /*scale=*/Type(), tensor, indices, /*scales=*/Value(),
        builder.getDenseI64ArrayAttr(along), /*format=*/nullptr);
}

SmallVector<int64_t> RowOp::getAxes() {
  if (getAlong())
    return llvm::to_vector(*getAlong());
  SmallVector<int64_t> axes(getIndices().size(), kIndexed);
  llvm::append_range(axes, llvm::seq(getRowRank(getRowProgram(*this))));
  return axes;
}

bool RowOp::decodes() {
  return getFormat() || getElementTypeOrSelf(getValue()) !=
                            getTensor().getType().getElementType();
}

static LogicalResult verifyDecoding(RowOp op) {
  Type to = getElementTypeOrSelf(op.getValue());
  Type from = op.getTensor().getType().getElementType();
  bool hasAllAxes =
      llvm::equal(op.getAxes(), llvm::seq(getRowRank(getRowProgram(op))));
  if (!op.hasFeatures() || !hasAllAxes ||
      !isValidWidth(getWidth(op.getValue())) || !(to.isBF16() || to.isF16()) ||
      !(op.getFormat() ? from.isInteger(8)
                       : isa<Float8E4M3FNType, Float8E4M3FNUZType>(from)))
    return op.emitOpError()
           << "decodes only FP8, or i8 with a 'format', from a tensor with all "
              "the rows' axes, to the rows of a view, but found "
           << op.getTensor().getType() << " and " << op.getValue().getType();
  Cache stored = op.getStorage();
  int64_t width = getWidth(op.getValue());
  if (width != padWidth(width) && !isa<OnlineReduceOp>(getRowProgram(op)))
    return op.emitOpError() << "decodes only multiples of " << kWidthGranule
                            << " elements outside an 'mla.online_reduce'";
  if (failed(stored.verify(op, width)) ||
      failed(stored.verifyElement(op, KVType::get(op.getContext(), width, to))))
    return failure();
  if (op.getScale() && !stored.getFormat().getRowScale())
    return op.emitOpError("returns a scale, so expects a format with one f32 "
                          "for the whole row");
  return success();
}

LogicalResult RowOp::verify() {
  Operation *program = getRowProgram(*this);
  if (!program)
    return emitOpError("must be in a row program");
  SmallVector<int64_t> axes = getAxes();
  auto isValid = [&](int64_t axis) {
    return axis == kIndexed || (axis >= 0 && axis < getRowRank(program) &&
                                llvm::count(axes, axis) == 1);
  };
  if (!llvm::all_of(axes, isValid) ||
      size_t(llvm::count(axes, kIndexed)) != getIndices().size())
    return emitOpError() << "expects 'along' to list some of the rows' "
                         << getRowRank(program)
                         << " axes, each once, and -1 for each index";
  RankedTensorType tensor = getTensor().getType();
  int64_t rank = std::ssize(axes) + hasFeatures();
  if (tensor.getRank() != rank)
    return emitOpError() << "expects a tensor of " << rank
                         << " axes, but found " << tensor;
  if (decodes() || getScales() || getScale())
    return verifyDecoding(*this);
  if (hasFeatures() && tensor.getShape().back() != getWidth(getValue()))
    return emitOpError() << "expects rows of " << getWidth(getValue())
                         << ", but found " << tensor;
  return success();
}

LogicalResult CoordinateOp::verify() {
  auto map = dyn_cast<MapOp>((*this)->getParentOp());
  switch (getKind()) {
  case Coordinate::Key:
    if (!map || !isKeyVector(map))
      return emitOpError("expects to be in an 'mla.map' of key vectors");
    return success();
  case Coordinate::Feature:
    if (!map || !isFeatureVector(map))
      return emitOpError("expects to be in an 'mla.map' of feature vectors");
    return success();
  default:
    if (!isa_and_present<OnlineReduceOp>(getRowProgram(*this)))
      return emitOpError("expects to be in an 'mla.online_reduce'");
    return success();
  }
}

void MapOp::build(OpBuilder &builder, OperationState &state, int64_t size,
                  ValueRange inputs, function_ref<Value(ValueRange)> body) {
  state.addOperands(inputs);
  OpBuilder::InsertionGuard guard(builder);
  Block *block = builder.createBlock(state.addRegion());
  for (Value input : inputs)
    block->addArgument(getElementTypeOrSelf(input), state.location);
  Value element = body(block->getArguments());
  YieldOp::create(builder, state.location, element);
  state.addTypes(RankedTensorType::get(size, element.getType()));
}

/// A sum over heads is no single row's, so cannot meet what one row has.
static LogicalResult verifyOfHeadSums(MapOp op) {
  auto isShared = [](Value input) {
    auto dot = input.getDefiningOp<DotOp>();
    return isHeadSum(input) || (dot && input == dot.getScales());
  };
  bool isValid = llvm::all_of(op.getInputs(), isShared) &&
                 op.getBody()->getOps<CoordinateOp>().empty();
  Operation *program = getRowProgram(op);
  op.getBody()->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands()) {
      Operation *owner = operand.getParentBlock()->getParentOp();
      isValid &= owner != program || matchPattern(operand, m_Constant());
    }
  });
  if (isValid)
    return success();
  return op.emitOpError("maps sums over heads, so can use only other sums, the "
                        "keys' scales and the function's scalars");
}

LogicalResult MapOp::verifyRegions() {
  if (!getRowProgram(*this) || isa<MapOp>((*this)->getParentOp()))
    return emitOpError("must be in a row program");
  for (Value input : getInputs())
    if (isKeyVector(input) != isKeyVector(getResult()) ||
        (isFeatureVector(input) &&
         !isInGroups(getWidth(getResult()), getWidth(input))))
      return emitOpError() << "cannot compute " << getType() << " from "
                           << input.getType();
  auto elements = llvm::map_to_vector(
      getInputs(), [](Value input) { return getElementTypeOrSelf(input); });
  if (!llvm::equal(getBody()->getArgumentTypes(), elements))
    return emitOpError("expects its region to take (")
           << elements << "), but found (" << getBody()->getArgumentTypes()
           << ")";
  Type element = getType().getElementType();
  if (!llvm::equal(getYielded(*getBody()).getTypes(), ArrayRef(element)))
    return emitOpError("expects its region to yield one ") << element;
  for (Operation &op : getBody()->without_terminator())
    if (!isScalarOp(&op) && !isa<CoordinateOp>(op))
      return op.emitOpError("is not allowed in an 'mla.map', which holds "
                            "scalar ops");
  return isHeadSum(getResult()) ? verifyOfHeadSums(*this) : success();
}

double ReduceOp::getNeutralElement() {
  return getKind() == Reduction::Add ? 0
                                     : -std::numeric_limits<double>::infinity();
}

LogicalResult ReduceOp::verify() {
  if (!getRowProgram(*this))
    return emitOpError("must be in a row program");
  if (isFeatureVector(getResult()) &&
      (isKeyVector(getVector()) ||
       !isInGroups(getWidth(getVector()), getWidth(getResult()))))
    return emitOpError("expects groups of a power of two of features, but "
                       "found ")
           << getVector().getType() << " and " << getType();
  return success();
}

LogicalResult SwapFeaturesOp::verify() {
  if (!getRowProgram(*this))
    return emitOpError("must be in a row program");
  uint64_t width = getWidth(getVector());
  if (getDistance() >= width || width % (2 * getDistance()) != 0)
    return emitOpError() << "expects a multiple of twice " << getDistance()
                         << " features, but found " << getType();
  return success();
}

LogicalResult NarrowOp::verify() {
  if (!getRowProgram(*this))
    return emitOpError("must be in a row program");
  return success();
}

LogicalResult RopeOp::verify() {
  RankedTensorType rows = getType();
  int64_t leading = getPositions().getType().getRank();
  if (leading < 1 || leading >= rows.getRank())
    return emitOpError("expects 'positions' to have the first one or more of "
                       "the leading axes of 'rows', but found ")
           << getPositions().getType() << " and " << rows;
  int64_t width = getWidth(), rotated = getRotatedWidth();
  if (width < 2 || width > kMaxFeatures || width % 2 != 0)
    return emitOpError() << "expects rows of a static, even width of at most "
                         << kMaxFeatures << ", but found " << rows;
  if (rotated < 2 || rotated % 2 != 0 || rotated > width ||
      getFirstRotated() > width - rotated || getFirstRotated() % 2 != 0)
    return emitOpError() << "expects 'table' to have a static, even width that "
                            "fits in the rows from an even 'start', but found "
                         << getTable().getType();
  if (getHalves() && (!llvm::isPowerOf2_64(rotated) || width % rotated != 0 ||
                      getFirstRotated() % rotated != 0))
    return emitOpError() << "rotates 'halves', so expects a power of two of "
                            "columns that divides 'start' and the width, but "
                            "found "
                         << rotated;
  auto matches = llvm::map_to_vector(llvm::seq(leading), [&](int64_t axis) {
    return AxisMatch{
        "rows", {getPositions(), "positions", axis}, {getRows(), "rows", axis}};
  });
  return verifyAxisMatches(*this, matches);
}

} // namespace mlac::mla
