#include "passes/Outlining/Extract.h"

#include "dialect/MLA/RowProgram.h"
#include "dialect/Runtime/Runtime.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace mlac {

namespace {

/// The values that cross between a chain and the code around it.
struct Boundary {
  explicit Boundary(const Chain &chain);

  SmallVector<Value> constants, inputs, written, results;
};

} // namespace

/// A row program takes a constant vector only if it can see that it is one.
static bool isCopiedConstant(Value value) {
  return value.getDefiningOp<arith::ConstantOp>() &&
         (value.getType().isIntOrIndexOrFloat() ||
          (mla::isFeatureVector(value) && mla::getSplatElement(value) &&
           llvm::any_of(value.getUsers(), mla::getRowProgram)));
}

Boundary::Boundary(const Chain &chain) {
  DenseSet<Operation *> members(llvm::from_range, chain);
  llvm::SetVector<Value> used;
  for (Operation *op : chain) {
    used.insert_range(op->getOperands());
    getUsedValuesDefinedAbove(op->getRegions(), used);
    for (Value result : op->getResults())
      if (llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !members.contains(
                op->getBlock()->findAncestorOpInBlock(*user));
          }))
        results.push_back(result);
  }
  for (Value value : used) {
    if (isCopiedConstant(value))
      constants.push_back(value);
    else if (isa<MemRefType>(value.getType()))
      written.push_back(value);
    else if (!members.contains(value.getDefiningOp()))
      inputs.push_back(value);
  }
}

/// A score region may capture any scalar, but a call passes f32, i32 and i64.
static Type getPassedType(Type type) {
  Builder b(type.getContext());
  if (type.isIndex())
    return b.getI64Type();
  if (!type.isIntOrFloat() || type.getIntOrFloatBitWidth() >= 32)
    return type;
  return type.isInteger() ? Type(b.getI32Type()) : b.getF32Type();
}

static LogicalResult verifyPassable(Operation *op, const Boundary &boundary) {
  for (Value value : llvm::concat<const Value>(
           boundary.inputs, boundary.written, boundary.results)) {
    if (rt::isPassable(getPassedType(value.getType())))
      continue;
    InFlightDiagnostic error =
        op->emitOpError("cannot be outlined: a call cannot pass ")
        << value.getType();
    error.attachNote(value.getLoc()) << "the value is defined here";
    return error;
  }
  return success();
}

static Value convert(OpBuilder &b, Value value, Type type) {
  if (value.getType() == type || isa<MemRefType>(type))
    return value;
  if (value.getType().isIndex() || type.isIndex())
    return arith::IndexCastOp::create(b, value.getLoc(), type, value);
  return convertScalarToDtype(b, value.getLoc(), value, type,
                              /*isUnsignedCast=*/true);
}

static rt::CallOp createCall(Operation *last, StringRef name,
                             const Boundary &boundary) {
  OpBuilder b(last);
  auto inputs = llvm::map_to_vector(boundary.inputs, [&](Value input) {
    return convert(b, input, getPassedType(input.getType()));
  });
  return rt::CallOp::create(b, last->getLoc(),
                            ValueRange(boundary.results).getTypes(), name,
                            inputs, boundary.written);
}

/// A program learns where a cache lies from each call.
static Type getArgumentType(Type passed) {
  auto buffer = dyn_cast<MemRefType>(passed);
  return buffer ? MemRefType::get(buffer.getShape(), buffer.getElementType())
                : passed;
}

static func::FuncOp createProgram(const Chain &chain, rt::CallOp call,
                                  const Boundary &boundary) {
  OpBuilder b(call.getContext());
  auto program = func::FuncOp::create(
      call.getLoc(), call.getProgram(),
      b.getFunctionType(
          llvm::map_to_vector(call.getOperandTypes(), getArgumentType),
          call.getResultTypes()));
  b.setInsertionPointToStart(program.addEntryBlock());

  IRMapping own;
  for (auto [outer, argument] : llvm::zip_equal(
           llvm::concat<const Value>(boundary.inputs, boundary.written),
           program.getArguments()))
    own.map(outer, convert(b, argument, outer.getType()));
  for (Value constant : boundary.constants)
    b.clone(*constant.getDefiningOp(), own);
  for (Operation *op : chain)
    b.clone(*op, own);
  func::ReturnOp::create(
      b, call.getLoc(), llvm::map_to_vector(boundary.results, [&](Value outer) {
        return own.lookup(outer);
      }));
  return program;
}

StringAttr Extractor::add(OwningOpRef<func::FuncOp> program) {
  // A model's layers are mostly alike, and each program costs a compile.
  SmallVector<func::FuncOp> &alike = byType[program->getFunctionType()];
  for (func::FuncOp earlier : alike)
    if (OperationEquivalence::isRegionEquivalentTo(
            &earlier.getBody(), &program->getBody(),
            OperationEquivalence::IgnoreLocations))
      return earlier.getSymNameAttr();
  return symbols.insert(alike.emplace_back(program.release()));
}

LogicalResult Extractor::extract(const Chain &chain) {
  Boundary boundary(chain);
  if (failed(verifyPassable(chain.back(), boundary)))
    return failure();
  auto caller = chain.back()->getParentOfType<FunctionOpInterface>();
  rt::CallOp call =
      createCall(chain.back(), caller ? caller.getName() : "program", boundary);
  call.setProgramAttr(add(createProgram(chain, call, boundary)));
  for (auto [old, result] : llvm::zip(boundary.results, call.getResults()))
    old.replaceAllUsesWith(result);
  for (Operation *op : llvm::reverse(chain))
    op->erase();
  return success();
}

} // namespace mlac
