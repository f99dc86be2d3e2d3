#include "dialect/MLA/RowProgram.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mlac::mla {

bool isHeadSum(Value vector) {
  SetVector<Value> sources;
  sources.insert(vector);
  for (size_t index = 0; index < sources.size(); ++index) {
    if (sources[index].getDefiningOp<SumHeadsOp>())
      return true;
    if (auto map = sources[index].getDefiningOp<MapOp>())
      sources.insert_range(map.getInputs());
  }
  return false;
}

Operation *getRowProgram(Operation *op) {
  do
    op = op->getParentOp();
  while (op && !isa<MapRowsOp, OnlineReduceOp>(op));
  return op;
}

int64_t getRowRank(Operation *program) {
  auto map = dyn_cast<MapRowsOp>(program);
  return map ? map.getSizes().size()
             : cast<OnlineReduceOp>(program).getRowRank();
}

TypedAttr getSplatElement(Value vector) {
  SplatElementsAttr splat;
  return matchPattern(vector, m_Constant(&splat))
             ? splat.getSplatValue<TypedAttr>()
             : nullptr;
}

/// Whether `use` names a whole tensor, and not one row's vector.
static bool isOfWholeTensor(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto emit = dyn_cast<EmitOp>(user))
    return use.get() != emit.getValue();
  return isa<RowOp>(user) || isScalarOp(user);
}

bool isOfRowVector(OpOperand &use) {
  return getRowProgram(use.getOwner()) && !isOfWholeTensor(use);
}

static LogicalResult verifyWidth(Operation *op, Value vector) {
  if (isFeatureVector(vector) &&
      (getWidth(vector) < 1 || getWidth(vector) > kMaxFeatures))
    return op->emitOpError()
           << "expects feature vectors of 1 to " << kMaxFeatures
           << " elements, but found " << vector.getType();
  return success();
}

static LogicalResult verifyTensorUse(OpOperand &use, Operation *program) {
  Value tensor = use.get();
  bool isOwn = program->isAncestor(tensor.getParentBlock()->getParentOp());
  if (isOfWholeTensor(use))
    return isOwn ? use.getOwner()->emitOpError(
                       "expects a tensor of the function, but found a row's "
                       "vector")
                 : success();
  if (!isOwn && !(isFeatureVector(tensor) && getSplatElement(tensor)))
    return use.getOwner()->emitOpError(
        "takes a tensor of the function; read it with 'mla.row'");
  return verifyWidth(use.getOwner(), tensor);
}

static LogicalResult verifyUse(OpOperand &use, Operation *program) {
  Type type = use.get().getType();
  if (isa<TensorType>(type))
    return verifyTensorUse(use, program);
  if (type.isIntOrIndexOrFloat() || isa<AccumulateOp, DotOp>(use.getOwner()))
    return success();
  return use.getOwner()->emitOpError("expects scalars and vectors, but found ")
         << type;
}

/// Whether `scalar` is the same for all rows.
static bool isUniform(Value scalar, Operation *program) {
  SetVector<Value> sources;
  sources.insert(scalar);
  for (size_t index = 0; index < sources.size(); ++index) {
    Value source = sources[index];
    Operation *owner = source.getParentBlock()->getParentOp();
    auto loop = dyn_cast<scf::ForOp>(owner);
    if (!program->isAncestor(owner) ||
        (loop && source == loop.getInductionVar()))
      continue;
    if (!source.getDefiningOp() || !isScalarOp(source.getDefiningOp()))
      return false;
    sources.insert_range(source.getDefiningOp()->getOperands());
  }
  return true;
}

static LogicalResult verifyInRowProgram(Operation *op, Operation *program) {
  bool isVectorConstant = op->getNumResults() == 1 &&
                          isFeatureVector(op->getResult(0)) &&
                          getSplatElement(op->getResult(0));
  bool isLoop = isa<scf::ForOp, scf::YieldOp>(op) && isa<MapRowsOp>(program);
  if (!isScalarOp(op) && !isVectorConstant && !isLoop &&
      !isa<AccumulateOp, CoordinateOp, DotOp, EmitOp, MapOp, NarrowOp,
           OnlineSoftmaxOp, ReduceOp, RowOp, SumHeadsOp, SwapFeaturesOp,
           YieldOp>(op))
    return op->emitOpError("is not allowed in a row program; compute a "
                           "vector's elements with 'mla.map'");
  for (OpOperand &use : op->getOpOperands())
    if (failed(verifyUse(use, program)))
      return failure();
  for (Value result : op->getResults())
    if (failed(verifyWidth(op, result)))
      return failure();

  auto reduce = dyn_cast<OnlineReduceOp>(program);
  if (llvm::any_of(op->getResults(), isKeyVector) &&
      (!reduce || op->getParentRegion() != &reduce.getStep()))
    return op->emitOpError("gives a key vector, so must be in a 'step'");
  ValueRange shared;
  if (auto row = dyn_cast<RowOp>(op))
    shared = row.getIndices();
  if (auto loop = dyn_cast<scf::ForOp>(op))
    shared = op->getOperands().take_front(loop.getNumControlOperands());
  if (!llvm::all_of(shared,
                    [&](Value scalar) { return isUniform(scalar, program); }))
    return op->emitOpError("expects indices that are the same for all rows");
  return success();
}

LogicalResult verifyRowProgram(Region &region) {
  Operation *program = region.getParentOp();
  if (!isa<YieldOp, EmitOp>(region.front().back()))
    return program->emitOpError("expects each region to end in 'mla.yield'");
  WalkResult walk = region.walk<WalkOrder::PreOrder>([&](Operation *op) {
    return WalkResult(verifyInRowProgram(op, program));
  });
  return failure(walk.wasInterrupted());
}

LogicalResult verifyRowResults(Operation *op, Block &block, int64_t rowRank) {
  OperandRange yielded = getYielded(block);
  if (yielded.size() != op->getNumResults())
    return op->emitOpError() << "has " << op->getNumResults()
                             << " results, but yields " << yielded.size();
  for (auto [value, result] : llvm::zip(yielded, op->getResults())) {
    auto type = cast<RankedTensorType>(result.getType());
    bool hasFeatures = isFeatureVector(value);
    if (type.getRank() != rowRank + hasFeatures ||
        value.getType() != (hasFeatures ? type.clone(type.getShape().back())
                                        : type.getElementType()))
      return op->emitOpError()
             << "yields " << value.getType() << " for result "
             << result.getResultNumber() << ", so expects " << rowRank
             << " axes of those, but found " << type;
  }
  return success();
}

} // namespace mlac::mla
