#include "lib/Reference/Interpreter.h"

#include "lib/Reference/Frame.h"
#include "lib/Reference/ScalarOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mlac::reference {

Result Result::getExact(const Tensor &values) {
  auto rows = llvm::seq(values.getRank() > 0 ? values.getShape().front() : 1);
  return {.shape = Shape(values.getShape()),
          .rows = {rows.begin(), rows.end()},
          .values = values,
          .isExact = true};
}

static bool hasType(const Argument &argument, Type type) {
  if (const auto *tensor = std::get_if<Tensor>(&argument))
    return isa<RankedTensorType, MemRefType>(type) &&
           getElementTypeOrSelf(type) == tensor->getElementType() &&
           succeeded(verifyCompatibleShape(type, tensor->getType()));
  if (const auto *integer = std::get_if<APInt>(&std::get<Scalar>(argument)))
    return type.isIntOrIndex() && getBitWidth(type) == integer->getBitWidth();
  return isa<FloatType>(type);
}

static LogicalResult bindArguments(func::FuncOp function,
                                   ArrayRef<Argument> arguments, Frame &frame) {
  if (arguments.size() != function.getNumArguments())
    return emitError(function.getLoc())
           << "expected " << function.getNumArguments()
           << " arguments, but found " << arguments.size();
  for (auto [value, argument] : llvm::zip(function.getArguments(), arguments)) {
    if (!hasType(argument, value.getType()))
      return emitError(value.getLoc()) << "argument " << value.getArgNumber()
                                       << " is not a " << value.getType();
    const auto *tensor = std::get_if<Tensor>(&argument);
    if (!tensor) {
      frame.scalars.try_emplace(value, std::get<Scalar>(argument));
      continue;
    }
    llvm::Expected<Tensor> own =
        isa<MemRefType>(value.getType()) ? tensor->clone() : *tensor;
    if (!own)
      return emitError(value.getLoc(), toString(own.takeError()));
    frame.tensors.try_emplace(value, *own);
  }
  return success();
}

SmallVector<Value> getOutputs(func::FuncOp function) {
  auto outputs = llvm::filter_to_vector(
      ValueRange(function.getArguments()),
      [](Value argument) { return isa<MemRefType>(argument.getType()); });
  llvm::append_range(outputs, function.front().getTerminator()->getOperands());
  return outputs;
}

static void bindProposals(func::FuncOp function, ArrayRef<Tensor> proposals,
                          Frame &frame) {
  SmallVector<Value> outputs = getOutputs(function);
  for (auto [output, proposal] : llvm::zip(outputs, proposals)) {
    Value source = output;
    while (isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                           tensor::ExpandShapeOp>(source.getDefiningOp()))
      source = source.getDefiningOp()->getOperand(0);
    frame.proposals.try_emplace(source, proposal);
  }
}

static LogicalResult evaluate(cf::AssertOp op, const Frame &frame) {
  if (failed(frame.checkScalar(op.getArg())))
    return failure();
  if (frame.getInteger(op.getArg()) == 0)
    return emitError(op.getLoc(), op.getMsg());
  return success();
}

/// Whether a `Scalar`, a `Tensor` or a `View` can stand for a value of `type`.
static bool canHold(Type type) {
  if (isa<RankedTensorType>(type)) {
    Type element = getElementTypeOrSelf(type);
    return element.isIntOrIndexOrFloat() && getBitWidth(element) <= 64;
  }
  return type.isIntOrIndexOrFloat() || isa<mla::KVType>(type);
}

static LogicalResult evaluateOp(Operation *op, Frame &frame) {
  if (!llvm::all_of(op->getResultTypes(), canHold))
    return emitUnsupported(op);
  for (OpResult result : op->getResults()) {
    Accuracy accuracy = traceResult(result, frame.accuracies);
    frame.accuracies[result] = accuracy;
  }
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<mla::GatherKVOp, mla::ConcatKVOp, mla::SplitKOp, mla::AttentionOp,
            mla::CombineOp, mla::StoreKVOp, mla::LoadKVOp, mla::QuantizeOp,
            mla::ReorderScalesOp, mla::IndexScoresOp, mla::TopKOp,
            mla::SortIndicesOp, mla::OnlineReduceOp, mla::MapRowsOp,
            mla::RopeOp, cf::AssertOp>(
          [&](auto known) { return evaluate(known, frame); })
      .Case([&](linalg::LinalgOp) { return evaluateStructured(op, frame); })
      .Default([&](Operation *) {
        return llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>)
                   ? evaluateTensorOp(op, frame)
                   : evaluateScalar(op, frame);
      });
}

static FailureOr<Evaluation> evaluateBody(func::FuncOp function,
                                          ArrayRef<Argument> arguments,
                                          ArrayRef<Tensor> proposals,
                                          Frame frame) {
  if (failed(bindArguments(function, arguments, frame)))
    return failure();

  Block &body = function.front();
  bindProposals(function, proposals, frame);
  for (Operation &op : body.without_terminator())
    if (failed(evaluateOp(&op, frame)) || failed(frame.roundForUsers(&op)))
      return failure();

  Evaluation evaluation{.flops = frame.flops};
  for (OpOperand &returned : body.getTerminator()->getOpOperands()) {
    if (!isa<TensorType>(returned.get().getType()))
      return emitError(returned.getOwner()->getLoc())
             << "expected result " << returned.getOperandNumber()
             << " to be a tensor";
    FailureOr<Result> result = frame.getResult(returned.get());
    if (failed(result))
      return failure();
    evaluation.results.push_back(std::move(*result));
  }
  for (BlockArgument argument : function.getArguments())
    if (isa<MemRefType>(argument.getType())) {
      evaluation.written.push_back(Result::getExact(frame.getTensor(argument)));
      evaluation.written.back().accuracy = frame.accuracies.lookup(argument);
    }
  return evaluation;
}

FailureOr<Evaluation> interpret(func::FuncOp function,
                                ArrayRef<Argument> arguments, int64_t maxRows,
                                ArrayRef<Tensor> proposals) {
  if (!function.getBody().hasOneBlock())
    return emitError(function.getLoc(), "expected a body of one block");
  Frame frame(maxRows);
  frame.sampling = Sampling(function.front());
  std::optional<Evaluation> exact =
      evaluateBody(function, arguments, proposals, frame);
  if (!exact)
    return failure();
  if (llvm::any_of(function.getOps<mla::ReaderOp>(), [](mla::ReaderOp op) {
        return op.getComputation().lossy.has_value();
      })) {
    frame.isLossy = true;
    std::optional<Evaluation> lossy =
        evaluateBody(function, arguments, proposals, frame);
    if (!lossy)
      return failure();
    exact->lossyOutputs = std::move(lossy->written);
    llvm::append_range(exact->lossyOutputs, lossy->results);
  }
  return std::move(*exact);
}

} // namespace mlac::reference
