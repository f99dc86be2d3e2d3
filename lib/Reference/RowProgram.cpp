#include "lib/Reference/RowProgram.h"

#include "dialect/MLA/RowProgram.h"
#include "lib/Reference/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mlac::reference {

//===- Preparing ----------------------------------------------------------===//

LogicalResult RowProgram::prepareMap(mla::MapOp op) {
  Operation *program = mla::getRowProgram(op);
  SetVector<Value> others;
  for (Operation &inner : *op.getBody()) {
    if (isa<mla::CoordinateOp>(inner))
      others.insert(inner.getResult(0));
    for (Value operand : inner.getOperands())
      if (Operation *owner = operand.getParentBlock()->getParentOp();
          owner != op && program->isAncestor(owner))
        others.insert(operand);
  }
  SmallVector<Value> inputs(op.getBody()->getArguments());
  llvm::append_range(inputs, others);
  std::optional<ScalarRegion> region =
      ScalarRegion::create(*op.getBody(), *frame, inputs);
  if (!region)
    return failure();
  maps.try_emplace(op, PreparedMap{std::move(*region), others.takeVector()});
  return success();
}

LogicalResult RowProgram::prepare(Operation *op) {
  if (isa<mla::MapOp>(op->getParentOp()))
    return success();
  if (auto map = dyn_cast<mla::MapOp>(op))
    return prepareMap(map);
  if (auto read = dyn_cast<mla::RowOp>(op); read && read.decodes()) {
    FailureOr<Storage> storage = frame->getStorage(op, read.getStorage());
    if (failed(storage))
      return failure();
    storages.try_emplace(op, *storage);
  }
  if (!mla::isScalarOp(op))
    return success();
  for (OpResult result : op->getResults()) {
    FailureOr<ScalarFunction> function = getScalarFunction(result, *frame);
    if (failed(function))
      return failure();
    functions[result] = *function;
  }
  return success();
}

std::optional<RowProgram>
RowProgram::create(Operation *op, const Frame &frame,
                   std::optional<QueryRounding> rounding) {
  RowProgram program(frame, rounding);
  WalkResult walk = op->walk(
      [&](Operation *inner) { return WalkResult(program.prepare(inner)); });
  return walk.wasInterrupted() ? std::nullopt
                               : std::optional(std::move(program));
}

//===- Values -------------------------------------------------------------===//

RowValue RowProgram::get(const Row &row, Value value) const {
  if (auto found = row.values.find(value); found != row.values.end())
    return found->second;
  if (mla::isFeatureVector(value))
    return RowValue(mla::getWidth(value),
                    getConstant(mla::getSplatElement(value)));
  return {frame->getScalar(value)};
}

void RowProgram::assign(Row &row, ValueRange to, ValueRange from) const {
  auto values =
      llvm::map_to_vector(from, [&](Value value) { return get(row, value); });
  for (auto [target, value] : llvm::zip_equal(to, values))
    row.values[target] = std::move(value);
}

FailureOr<std::vector<double>> RowProgram::getFloats(const Row &row,
                                                     Value value) const {
  std::vector<double> floats;
  for (const Scalar &element : get(row, value)) {
    if (const auto *undefined = std::get_if<Undefined>(&element))
      return emitUndefined(*undefined);
    floats.push_back(std::get<double>(element));
  }
  return floats;
}

FailureOr<Shape> RowProgram::getIndices(const Row &row,
                                        ValueRange values) const {
  Shape indices;
  for (Value value : values) {
    Scalar index = get(row, value).front();
    if (const auto *undefined = std::get_if<Undefined>(&index))
      return emitUndefined(*undefined);
    indices.push_back(std::get<APInt>(index).getSExtValue());
  }
  return indices;
}

SmallVector<Shape> getResultShapes(ArrayRef<int64_t> rows, ValueRange yielded) {
  SmallVector<Shape> shapes(yielded.size(), Shape(rows));
  for (auto [shape, value] : llvm::zip_equal(shapes, yielded))
    if (mla::isFeatureVector(value))
      shape.push_back(mla::getWidth(value));
  return shapes;
}

static RowValue toRowValue(ArrayRef<double> floats) {
  return {floats.begin(), floats.end()};
}

//===- Ops ----------------------------------------------------------------===//

/// `element` counts within the vector of the `mla.map` around `op`, if any.
static Scalar getCoordinate(mla::CoordinateOp op, const Row &row,
                            ArrayRef<DecodedKey> keys, size_t element) {
  switch (op.getKind()) {
  case mla::Coordinate::Request:
    return makeIndex(row.request);
  case mla::Coordinate::Query:
    return makeIndex(row.index[row.index.size() - 2]);
  case mla::Coordinate::Head:
    return makeIndex(row.index.back());
  case mla::Coordinate::Position:
    return makeIndex(row.position);
  case mla::Coordinate::Key:
    return makeIndex(keys[element].position);
  case mla::Coordinate::Feature:
    return makeIndex(int64_t(element));
  }
  llvm_unreachable("unknown coordinate");
}

void RowProgram::runScalarOp(Operation *op, Row &row) const {
  SmallVector<Scalar> operands;
  for (Value operand : op->getOperands())
    if (!isa<TensorType>(operand.getType()))
      operands.push_back(get(row, operand).front());
  for (Value result : op->getResults())
    row.values[result] = {functions.at(result)(operands)};
}

void RowProgram::runMap(mla::MapOp op, Row &row, Keys keys) const {
  const PreparedMap &map = maps.at(op);
  size_t size = mla::isKeyVector(op) ? keys.size() : mla::getWidth(op);
  auto vectors = llvm::map_to_vector(
      op.getInputs(), [&](Value input) { return get(row, input); });
  SmallVector<Scalar> inputs(vectors.size());
  SmallVector<std::pair<size_t, mla::CoordinateOp>> coordinates;
  for (Value other : map.others) {
    auto coordinate = other.getDefiningOp<mla::CoordinateOp>();
    if (coordinate)
      coordinates.emplace_back(inputs.size(), coordinate);
    inputs.push_back(coordinate ? Scalar() : get(row, other).front());
  }

  RowValue result;
  for (size_t element : llvm::seq(size)) {
    for (auto [input, vector] : llvm::zip(inputs, vectors))
      input = vector[element / (size / vector.size())];
    for (auto [place, coordinate] : coordinates)
      inputs[place] = getCoordinate(coordinate, row, keys, element);
    result.push_back(map.region(inputs));
  }
  row.values[op] = std::move(result);
}

LogicalResult RowProgram::runRead(mla::RowOp op, Row &row) const {
  FailureOr<Shape> indices = getIndices(row, op.getIndices());
  if (failed(indices))
    return failure();
  const Tensor &tensor = frame->getTensor(op.getTensor());
  int64_t width = op.hasFeatures() ? mla::getWidth(op.getValue()) : 1;
  int64_t offset = 0;
  const int64_t *next = indices->begin();
  for (auto [axis, size] : llvm::zip(op.getAxes(), tensor.getShape())) {
    int64_t index = axis == mla::RowOp::kIndexed ? *next++ : row.index[axis];
    if (index < 0 || index >= size) {
      row.values[op.getValue()] =
          RowValue(width, getZero(tensor.getElementType()));
      return success();
    }
    offset = offset * size + index;
  }

  if (!op.decodes()) {
    RowValue &value = row.values[op.getValue()] = {};
    for (int64_t element : llvm::seq(offset * width, (offset + 1) * width))
      value.push_back(tensor.get(element));
    return success();
  }
  Storage storage = storages.at(op);
  if (op.getScale()) {
    row.values[op.getScale()] = {storage.readRowScale(offset)};
    storage = storage.withoutRowScale();
  }
  std::vector<double> decoded(width);
  storage.decode(offset, decoded,
                 cast<FloatType>(getElementTypeOrSelf(op.getValue())));
  row.values[op.getValue()] = toRowValue(decoded);
  return success();
}

LogicalResult RowProgram::runLoop(scf::ForOp op, Row &row) const {
  FailureOr<Shape> control =
      getIndices(row, op->getOperands().take_front(op.getNumControlOperands()));
  if (failed(control))
    return failure();
  // Two more bits hold both kinds of integer, and the step past the end.
  unsigned width = getBitWidth(op.getInductionVar().getType());
  auto widen = [&](int64_t value) {
    APInt own(width, value, /*isSigned=*/true);
    return op.getUnsignedCmp() ? own.zext(width + 2) : own.sext(width + 2);
  };
  APInt index = widen((*control)[0]), end = widen((*control)[1]),
        step = widen((*control)[2]);
  if (!step.isStrictlyPositive())
    return emitUndefined({op});

  assign(row, op.getRegionIterArgs(), op.getInitArgs());
  for (; index.slt(end); index += step) {
    row.values[op.getInductionVar()] = {index.trunc(width)};
    if (failed(run(*op.getBody(), row)))
      return failure();
    assign(row, op.getRegionIterArgs(), op.getYieldedValues());
  }
  assign(row, op.getResults(), op.getRegionIterArgs());
  return success();
}

LogicalResult RowProgram::runSum(mla::SumHeadsOp op,
                                 MutableArrayRef<Row> rows) const {
  std::vector<double> sums;
  for (const Row &row : rows) {
    auto terms = getFloats(row, op.getTerms());
    auto weight = getFloats(row, op.getWeight());
    if (failed(terms) || failed(weight))
      return failure();
    sums.resize(terms->size());
    for (auto [sum, term] : llvm::zip_equal(sums, *terms))
      sum += weight->front() * term;
  }
  for (Row &row : rows)
    row.values[op] = toRowValue(sums);
  return success();
}

LogicalResult RowProgram::runOp(Operation *op, Row &row, Keys keys) const {
  if (auto read = dyn_cast<mla::RowOp>(op))
    return runRead(read, row);
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return runLoop(loop, row);
  if (auto map = dyn_cast<mla::MapOp>(op)) {
    runMap(map, row, keys);
  } else if (auto coordinate = dyn_cast<mla::CoordinateOp>(op)) {
    row.values[coordinate] = {getCoordinate(coordinate, row, keys, 0)};
  } else if (mla::isScalarOp(op)) {
    runScalarOp(op, row);
  } else if (!op->hasTrait<OpTrait::ConstantLike>()) {
    FloatValues floats;
    for (Value operand : op->getOperands()) {
      if (isa<mla::KVType>(operand.getType()))
        continue;
      FailureOr<std::vector<double>> elements = getFloats(row, operand);
      if (failed(elements))
        return failure();
      floats[operand] = std::move(*elements);
    }
    runVectorOp(op, floats, keys, rounding);
    for (Value result : op->getResults())
      row.values[result] = toRowValue(floats.at(result));
  }
  return success();
}

LogicalResult RowProgram::run(Block &block, MutableArrayRef<Row> rows,
                              ArrayRef<DecodedKey> keys) const {
  for (Operation &op : block.without_terminator()) {
    auto runOnRow = [&](Row &row) { return succeeded(runOp(&op, row, keys)); };
    auto sum = dyn_cast<mla::SumHeadsOp>(op);
    if (sum ? failed(runSum(sum, rows)) : !llvm::all_of(rows, runOnRow))
      return failure();
  }
  return success();
}

} // namespace mlac::reference
