#include "passes/Tiling/Program.h"

#include "dialect/MLA/MLA.h"
#include "dialect/MLA/Signature.h"
#include "dialect/Runtime/Runtime.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/Kernels.h"
#include "passes/Tiling/Presets.h"
#include "runtime/include/mlac/runtime.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace mlac {

bool isProgram(func::FuncOp function) {
  return holds<mla::ReaderOp, mla::CombineOp, mla::TopKOp, mla::StoreKVOp,
               mla::LoadKVOp, mla::QuantizeOp, mla::ReorderScalesOp>(function);
}

static bool isMachineType(Type type) {
  return isa<BFloat16Type, Float16Type, Float32Type>(type) ||
         llvm::any_of(ArrayRef({1, 8, 16, 32, 64}), [&](unsigned width) {
           return type.isSignlessInteger(width);
         });
}

static LogicalResult verifySignature(func::FuncOp function) {
  SmallVector<std::string> names;
  for (BlockArgument argument : function.getArguments()) {
    names.push_back(mla::getArgumentName(function, argument.getArgNumber()));
    auto buffer = dyn_cast<MemRefType>(argument.getType());
    if (buffer && (!buffer.getLayout().isIdentity() || buffer.getMemorySpace()))
      return emitError(argument.getLoc())
             << "argument '" << names.back() << "' is " << buffer
             << ", but must have no layout or memory space, since callers "
                "choose the strides";
    bool isWritten = buffer && llvm::any_of(argument.getUsers(),
                                            llvm::IsaPred<mla::StoreKVOp>);
    if (!isWritten && (buffer || !rt::isPassable(argument.getType())))
      return emitError(argument.getLoc())
             << "argument '" << names.back() << "' is " << argument.getType()
             << ", but must be f32, i32, i64, or a tensor with up to "
             << int(MLAC_MAX_RANK)
             << " axes of bf16, f16, f32, f8E4M3FN, f8E4M3FNUZ or signless "
                "integers";
  }

  Operation *terminator = function.front().getTerminator();
  for (auto [index, result] : llvm::enumerate(terminator->getOperands())) {
    names.push_back(mla::getResultName(function, index));
    if (!isa_and_present<mla::MLADialect>(
            result.getDefiningOp() ? result.getDefiningOp()->getDialect()
                                   : nullptr) ||
        !isa<TensorType>(result.getType()))
      return terminator->emitError()
             << "result " << index << " must be a tensor from an 'mla' op";
    if (llvm::count(terminator->getOperands(), result) > 1)
      return terminator->emitError()
             << "result " << index << " is returned twice";
  }

  llvm::StringSet<> seen;
  for (StringRef name : names)
    if (!seen.insert(name).second)
      return function.emitError()
             << "two arguments or results are named '" << name << "'";
  return success();
}

/// Parts exist only in the workspace, in a form that only `mla.combine` reads.
static LogicalResult verifyParts(mla::AttentionOp op) {
  auto combine = op.getOut().hasOneUse()
                     ? dyn_cast<mla::CombineOp>(*op.getOut().user_begin())
                     : nullptr;
  if (!combine || combine.getLses() != op.getLse() ||
      (combine.getMaxima() && combine.getMaxima() != op.getMaxLogits()) ||
      !llvm::all_equal(op->getUsers()))
    return op.emitOpError("attends in parts, so its results must go to one "
                          "'mla.combine', in order, and nowhere else");
  return success();
}

/// Whether `use` is of the parts that `mla.combine` merges.
static bool isOfParts(OpOperand &use) {
  auto combine = dyn_cast<mla::CombineOp>(use.getOwner());
  auto source = use.get().getDefiningOp<mla::AttentionOp>();
  return combine && source && source.isSplit() &&
         combine.getOuts() == source.getOut();
}

/// The op that the user wrote. `mla-split-k` gives an attention op a combine at
/// its own location.
static Operation *getWritten(Operation *op) {
  auto combine = dyn_cast<mla::CombineOp>(op);
  Operation *source = combine ? combine.getOuts().getDefiningOp() : nullptr;
  return source && source->getLoc() == op->getLoc() ? source : op;
}

static LogicalResult verifyTensorUse(OpOperand &use) {
  Operation *source = use.get().getDefiningOp();
  if (!source || isOfParts(use) ||
      (mla::canFeedOthers(source) && !mla::isScalarOp(use.getOwner())))
    return success();
  return getWritten(use.getOwner())->emitOpError()
         << "reads a tensor that is not an argument of the function, which is "
            "not supported for a result of '"
         << getWritten(source)->getName() << "'";
}

/// The host needs these to size results, and computes no scalars.
static LogicalResult verifySizes(Operation *op) {
  if (!isa<mla::TopKOp, mla::IndexScoresOp, mla::ReorderScalesOp>(op))
    return success();
  auto scores = dyn_cast<mla::IndexScoresOp>(op);
  for (Value operand : op->getOperands())
    if (operand.getType().isInteger() &&
        (!scores || operand == scores.getColumns()) &&
        !isa<BlockArgument>(operand) && !getConstantIntValue(operand))
      return op->emitOpError(
          "expects each size to be an argument of the function, or a constant");
  return success();
}

static LogicalResult verifyOp(Operation *op) {
  if (isa<func::ReturnOp, mla::YieldOp>(op))
    return success();
  if (isa<mla::OnlineSoftmaxOp, mla::AccumulateOp>(op) ||
      (!isa_and_present<mla::MLADialect>(op->getDialect()) &&
       !mla::isScalarOp(op)))
    return op->emitOpError("cannot be compiled: a program holds the 'mla' ops "
                           "on whole tensors, and scalar ops");
  for (Type type : op->getResultTypes())
    if (type.isIntOrFloat() && !isMachineType(type))
      return op->emitOpError("computes in ")
             << type
             << (isa<FloatType>(type)
                     ? ", but floats must be bf16, f16 or f32"
                     : ", but integers must be i1, i8, i16, i32 or i64");
  if (auto narrowing = dyn_cast<arith::TruncFOp>(op);
      narrowing && narrowing.getRoundingmode())
    return op->emitOpError("cannot choose a rounding mode: all round to even");
  if (isa<arith::AddUIExtendedOp>(op) && op->getResult(0).getType().isIndex())
    return op->emitOpError("needs an integer type with a width");
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    auto tensor = dyn_cast<RankedTensorType>(dim.getSource().getType());
    int64_t axis = dim.getConstantIndex().value_or(-1);
    if (!tensor || axis < 0 || axis >= tensor.getRank())
      return op->emitOpError(
          "must name one of the tensor's axes by a constant");
  }
  for (OpOperand &use : op->getOpOperands())
    if (isa<TensorType>(use.get().getType()) && failed(verifyTensorUse(use)))
      return failure();
  if (auto reader = dyn_cast<mla::ReaderOp>(op);
      reader && !isVariantList(reader.getScheduleAttr()))
    return op->emitOpError("has no schedule; run mla-select-schedule first");
  if (auto attention = dyn_cast<mla::AttentionOp>(op);
      attention && attention.isSplit())
    return verifyParts(attention);
  return verifySizes(op);
}

LogicalResult verifyProgram(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitError("a program must be a single block");
  WalkResult walk = function.getBody().walk<WalkOrder::PreOrder>(
      [](Operation *op) { return WalkResult(verifyOp(op)); });
  return failure(walk.wasInterrupted() || failed(verifySignature(function)));
}

} // namespace mlac
