#include "passes/Prepare/Program.h"

#include "dialect/MLA/MLA.h"
#include "dialect/MLA/RowProgram.h"
#include "dialect/MLA/Signature.h"
#include "dialect/Runtime/Runtime.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "passes/Prepare/Presets.h"
#include "passes/Prepare/RowWise.h"
#include "passes/Support/Kernels.h"
#include "runtime/include/mlac/runtime.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace mlac {

bool isProgram(func::FuncOp function) {
  return holds<mla::ReaderOp, mla::CombineOp, mla::TopKOp, mla::SortIndicesOp,
               mla::StoreKVOp, mla::LoadKVOp, mla::QuantizeOp,
               mla::ReorderScalesOp, mla::MapRowsOp, mla::RopeOp>(function) &&
         !holds<tile::MergeSplitsOp>(function);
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
    if (!result.getDefiningOp() || !isa<TensorType>(result.getType()) ||
        result.getDefiningOp<bufferization::ToTensorOp>())
      return terminator->emitError()
             << "result " << index << " must be a tensor that an op computes";
    if (!rt::isPassable(result.getType()))
      return terminator->emitError()
             << "result " << index << " is " << result.getType()
             << ", which no caller could pass";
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

/// Whether the host can work out `scalar`, which it does from sizes alone.
static bool isKnownToHost(Value scalar, int depth = 0) {
  constexpr int kMaxDepth = 8;
  Operation *op = scalar.getDefiningOp();
  if (!op)
    return scalar.getType().isSignlessInteger();
  return getConstantIntValue(scalar) || isa<tensor::DimOp>(op) ||
         (isa<arith::AndIOp, arith::CmpIOp, arith::OrIOp>(op) &&
          depth < kMaxDepth &&
          llvm::all_of(
              op->getOperands(),
              [&](Value operand) {
                return operand.getDefiningOp() &&
                       isKnownToHost(operand, depth + 1);
              }));
}

/// Ops read a tensor of a cache when they run, and views and row-wise ops when
/// their users do. No write may come between.
static LogicalResult verifySnapshot(bufferization::ToTensorOp op) {
  if (!isa<BlockArgument>(op.getBuffer()) ||
      !isa<func::FuncOp>(op->getParentOp()))
    return op.emitOpError("expects an argument of the function");
  Block *body = op->getBlock();
  Operation *last = op;
  SetVector<Operation *> lazy;
  lazy.insert(op);
  for (size_t index = 0; index < lazy.size(); ++index)
    for (Operation *inner : lazy[index]->getUsers()) {
      Operation *user = body->findAncestorOpInBlock(*inner);
      if (isRowWise(user) || mla::isScalarOp(user) ||
          isa<mla::GatherKVOp, mla::ConcatKVOp, mla::SplitKOp>(user) ||
          (isa<mla::AttentionOp>(user) &&
           cast<mla::AttentionOp>(user).isSplit()))
        lazy.insert(user);
      if (last->isBeforeInBlock(user))
        last = user;
    }
  for (Operation *store : op.getBuffer().getUsers())
    if (isa<mla::StoreKVOp>(store) && op->isBeforeInBlock(store) &&
        !last->isBeforeInBlock(store))
      return op.emitOpError("is still in use when its buffer is written again")
                 .attachNote(store->getLoc())
             << "the write is here";
  return success();
}

/// The host needs these to size results, and computes no scalars.
static LogicalResult verifySizes(Operation *op) {
  if (isa<mla::MapRowsOp, tensor::EmptyOp, tensor::SplatOp>(op) &&
      !llvm::all_of(op->getOperands().drop_front(isa<tensor::SplatOp>(op)),
                    [](Value size) {
                      return getConstantIntValue(size).value_or(-1) >= 0 ||
                             size.getDefiningOp<tensor::DimOp>();
                    }))
    return op->emitOpError(
        "expects each size to be a constant or a 'tensor.dim'");
  if (isa<mla::MapRowsOp>(op) && op->getNumOperands() == 0)
    return op->emitOpError("expects rows with at least one axis");
  if (isa<cf::AssertOp, tile::RequireOp>(op) &&
      !llvm::all_of(op->getOperands(),
                    [](Value own) { return isKnownToHost(own); }))
    return op->emitOpError("can only compare sizes and constants");
  if (!isa<mla::TopKOp, mla::IndexScoresOp, mla::EmitOp, mla::ReorderScalesOp>(
          op))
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

/// FP8 is only converted to and from. Front ends write constants in f64.
static bool isComputable(Value value) {
  Type type = getElementTypeOrSelf(value);
  Operation *op = value.getDefiningOp();
  bool computes =
      isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect());
  if (!type.isIntOrFloat() || isMachineType(type))
    return true;
  if (isa<Float8E4M3FNType, Float8E4M3FNUZType>(type))
    return computes ? isa<arith::TruncFOp, arith::BitcastOp>(op)
                    : !isa<tensor::ExtractOp>(op);
  return type.isF64() && op->hasTrait<OpTrait::ConstantLike>() &&
         !isa<TensorType>(value.getType()) &&
         llvm::all_of(value.getUsers(), llvm::IsaPred<arith::TruncFOp>);
}

static bool isAllowed(Operation *op) {
  if (mla::isScalarOp(op) || mla::getRowProgram(op) ||
      isa<func::ReturnOp, linalg::YieldOp, mla::YieldOp>(op))
    return true;
  return isa<func::FuncOp>(op->getParentOp()) &&
         (isRowWise(op) ||
          isa<bufferization::ToTensorOp, cf::AssertOp, tile::RequireOp,
              mla::CombineOp, mla::ConcatKVOp, mla::GatherKVOp, mla::LoadKVOp,
              mla::MapRowsOp, mla::QuantizeOp, mla::ReaderOp,
              mla::ReorderScalesOp, mla::SortIndicesOp, mla::SplitKOp,
              mla::StoreKVOp, mla::TopKOp>(op));
}

bool isWholeProgram(func::FuncOp function) {
  return isProgram(function) &&
         llvm::all_of(llvm::make_pointer_range(function.getOps()), isAllowed);
}

static LogicalResult verifyOp(Operation *op) {
  if (isa<linalg::IndexOp>(op))
    return op->emitOpError("cannot be compiled: pass the indices as a tensor, "
                           "or use 'mla.coordinate' in an 'mla.map_rows'");
  if (!isAllowed(op))
    return op->emitOpError(
        "cannot be compiled: a program holds the 'mla' ops "
        "on whole tensors, row-wise arithmetic and scalar ops");
  if (isRowWise(op) && failed(verifyRowWise(op)))
    return failure();
  for (Value result : op->getResults())
    if (Type type = getElementTypeOrSelf(result); !isComputable(result))
      return op->emitOpError("computes in ")
             << type
             << (isa<FloatType>(type)
                     ? ", but floats must be bf16, f16 or f32"
                     : ", but integers must be i1, i8, i16, i32 or i64");
  if (isa_and_present<arith::ArithDialect, math::MathDialect>(
          op->getDialect()) &&
      !isa<arith::ExtFOp, arith::BitcastOp>(op))
    for (Value operand : op->getOperands())
      if (getElementTypeOrSelf(operand).isFloat(8))
        return op->emitOpError("computes in ")
               << getElementTypeOrSelf(operand) << "; extend that to f32 first";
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
  if (auto snapshot = dyn_cast<bufferization::ToTensorOp>(op))
    return verifySnapshot(snapshot);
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

LogicalResult verifyPrepared(func::FuncOp function) {
  if (failed(verifyProgram(function)))
    return failure();
  for (Operation &op : function.front()) {
    if (isa<arith::ConstantOp>(op) &&
        llvm::all_of(op.getUses(), mla::isOfRowVector))
      continue;
    auto reader = dyn_cast<mla::ReaderOp>(op);
    StringRef pass =
        reader && !isVariantList(reader.getScheduleAttr())
            ? "mla-select-schedule"
        : isa<mla::AttentionOp, mla::CombineOp, mla::IndexScoresOp>(op)
            ? "mla-decompose"
        : isRowWise(&op) || isa<cf::AssertOp>(op) ? "mla-fuse"
                                                  : "";
    if (!pass.empty())
      return op.emitOpError() << "cannot be tiled; run " << pass << " first";
  }
  return success();
}

} // namespace mlac
