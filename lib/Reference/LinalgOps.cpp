// Any structured op on tensors, as the loop nest that its indexing maps spell.

#include "lib/Reference/RowResults.h"
#include "lib/Reference/ScalarOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace mlac::reference {
namespace {

/// How an operand is indexed.
struct Access {
  Value value;
  /// None for a scalar.
  std::optional<Tensor> tensor;
  AffineMap map;
};

class LoopNest {
public:
  LoopNest(linalg::LinalgOp op, Frame &frame);
  LogicalResult run();

private:
  LogicalResult findBounds();
  std::optional<ScalarRegion> prepareBody();
  FailureOr<ResultElements> computeRow(int64_t row, const ScalarRegion &body);

  linalg::LinalgOp op;
  Frame &frame;
  /// For each operand: the inputs, then the outputs.
  SmallVector<Access> accesses;
  /// The operands that the body takes, and the loops whose indices it asks for.
  SmallVector<unsigned> argumentOperands, indexedLoops;
  /// The loops that a row fixes, and the others.
  SmallVector<unsigned> rowLoops, innerLoops;
  Shape bounds;
};

} // namespace

/// -1 for a division by less than 1.
static int64_t evaluateIndex(AffineExpr expression, ArrayRef<int64_t> point) {
  if (auto loop = dyn_cast<AffineDimExpr>(expression))
    return point[loop.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return constant.getValue();
  auto binary = cast<AffineBinaryOpExpr>(expression);
  int64_t left = evaluateIndex(binary.getLHS(), point),
          right = evaluateIndex(binary.getRHS(), point);
  switch (binary.getKind()) {
  case AffineExprKind::Add:
    return left + right;
  case AffineExprKind::Mul:
    return left * right;
  case AffineExprKind::Mod:
    return right < 1 ? -1 : llvm::mod(left, right);
  case AffineExprKind::FloorDiv:
    return right < 1 ? -1 : llvm::divideFloorSigned(left, right);
  default:
    return right < 1 ? -1 : llvm::divideCeilSigned(left, right);
  }
}

/// None outside the tensor.
static std::optional<int64_t> locate(const Access &access,
                                     ArrayRef<int64_t> point) {
  int64_t offset = 0;
  for (auto [expression, size] :
       llvm::zip_equal(access.map.getResults(), access.tensor->getShape())) {
    int64_t index = evaluateIndex(expression, point);
    if (index < 0 || index >= size)
      return std::nullopt;
    offset = offset * size + index;
  }
  return offset;
}

/// Steps `loops` on, the last one fastest. False once they wrap round.
static bool advance(MutableArrayRef<int64_t> point, ArrayRef<unsigned> loops,
                    ArrayRef<int64_t> bounds) {
  for (unsigned loop : llvm::reverse(loops)) {
    if (++point[loop] < bounds[loop])
      return true;
    point[loop] = 0;
  }
  return false;
}

LoopNest::LoopNest(linalg::LinalgOp op, Frame &frame)
    : op(op), frame(frame), bounds(op.getNumLoops(), ShapedType::kDynamic) {
  for (OpOperand &operand : op->getOpOperands())
    accesses.push_back({operand.get(), frame.findTensor(operand.get()),
                        op.getMatchingIndexingMap(&operand)});
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
    argumentOperands.push_back(operand->getOperandNumber());
  for (int64_t axis : llvm::seq(frame.sampling.getRowRank(op)))
    rowLoops.push_back(accesses.back().map.getDimPosition(axis));
  for (unsigned loop : llvm::seq(op.getNumLoops()))
    if (!llvm::is_contained(rowLoops, loop))
      innerLoops.push_back(loop);
}

LogicalResult LoopNest::findBounds() {
  for (auto [number, access] : llvm::enumerate(accesses))
    for (auto [axis, expression] : llvm::enumerate(access.map.getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(expression);
      if (!loop)
        continue;
      int64_t &bound = bounds[loop.getPosition()],
              size = access.tensor->getShape()[axis];
      if (ShapedType::isStatic(bound) && bound != size)
        return emitError(op.getLoc())
               << "expected " << bound << " elements on axis " << axis
               << " of operand " << number << ", but found " << size;
      bound = size;
    }
  return success();
}

std::optional<ScalarRegion> LoopNest::prepareBody() {
  Block &body = *op.getBlock();
  SmallVector<Value> inputs(body.getArguments());
  for (auto index : body.getOps<linalg::IndexOp>()) {
    inputs.push_back(index);
    indexedLoops.push_back(index.getDim());
  }
  SmallVector<Operation *> sums;
  if (op.getNumReductionLoops() > 0)
    for (Value output : op.getRegionOutputArgs())
      llvm::copy_if(output.getUsers(), std::back_inserter(sums),
                    llvm::IsaPred<arith::AddFOp>);
  return ScalarRegion::create(body, frame, inputs, /*unrounded=*/sums);
}

FailureOr<ResultElements> LoopNest::computeRow(int64_t row,
                                               const ScalarRegion &body) {
  size_t inputCount = op.getNumDpsInputs();
  ResultElements results;
  for (const Access &output : ArrayRef(accesses).drop_front(inputCount)) {
    int64_t size = ShapedType::getNumElements(
        output.tensor->getShape().drop_front(rowLoops.size()));
    std::vector<Scalar> &elements = results.emplace_back();
    for (int64_t offset : llvm::seq(row * size, (row + 1) * size))
      elements.push_back(output.tensor->get(offset));
  }
  if (llvm::is_contained(bounds, 0))
    return results;

  Shape point(bounds.size());
  for (auto [loop, index] : llvm::zip_equal(
           rowLoops,
           delinearize(row, accesses.back().tensor->getShape().take_front(
                                rowLoops.size()))))
    point[loop] = index;
  SmallVector<Scalar> operands(accesses.size()), inputs;
  SmallVector<Scalar *> targets(results.size());
  do {
    for (auto [number, access] : llvm::enumerate(accesses)) {
      if (!access.tensor) {
        operands[number] = frame.getScalar(access.value);
        continue;
      }
      std::optional<int64_t> offset = locate(access, point);
      if (!offset)
        return emitError(op.getLoc())
               << "an index lies outside operand " << number << ", of shape "
               << formatShape(access.tensor->getShape());
      if (number < inputCount) {
        operands[number] = access.tensor->get(*offset);
        continue;
      }
      std::vector<Scalar> &elements = results[number - inputCount];
      targets[number - inputCount] = &elements[*offset % elements.size()];
      operands[number] = *targets[number - inputCount];
    }
    inputs.clear();
    for (unsigned number : argumentOperands)
      inputs.push_back(operands[number]);
    for (unsigned loop : indexedLoops)
      inputs.push_back(makeIndex(point[loop]));
    for (auto [target, value] : llvm::zip_equal(targets, body.run(inputs)))
      *target = value;
  } while (advance(point, innerLoops, bounds));
  return results;
}

LogicalResult LoopNest::run() {
  if (failed(findBounds()))
    return failure();
  std::optional<ScalarRegion> body = prepareBody();
  if (!body)
    return failure();
  auto shapes = llvm::map_to_vector(op.getDpsInits(), [&](Value init) {
    return Shape(frame.getShape(init));
  });
  return computeRows(op, shapes, frame,
                     [&](int64_t row) { return computeRow(row, *body); });
}

LogicalResult evaluateStructured(Operation *op, Frame &frame) {
  auto structured = cast<linalg::LinalgOp>(op);
  if (!structured.hasPureTensorSemantics() || op->getNumResults() == 0 ||
      llvm::any_of(structured.getIndexingMapsArray(),
                   [](AffineMap map) { return map.getNumSymbols() > 0; }))
    return emitUnsupported(op);
  return LoopNest(structured, frame).run();
}

} // namespace mlac::reference
