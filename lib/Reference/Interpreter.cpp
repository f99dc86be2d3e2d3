#include "lib/Reference/Interpreter.h"

#include "lib/Reference/Frame.h"
#include "lib/Reference/ScalarOps.h"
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

static LogicalResult evaluateOp(Operation &op, Frame &frame) {
  return TypeSwitch<Operation *, LogicalResult>(&op)
      .Case<mla::GatherKVOp, mla::ConcatKVOp, mla::SplitKOp, mla::AttentionOp,
            mla::CombineOp, mla::StoreKVOp, mla::LoadKVOp, mla::QuantizeOp,
            mla::ReorderScalesOp, mla::IndexScoresOp, mla::TopKOp>(
          [&](auto known) { return evaluate(known, frame); })
      .Default([&](Operation *other) { return evaluateScalar(other, frame); });
}

static FailureOr<Evaluation> evaluateBody(func::FuncOp function,
                                          ArrayRef<Argument> arguments,
                                          ArrayRef<Tensor> proposals,
                                          Frame frame) {
  if (failed(bindArguments(function, arguments, frame)))
    return failure();

  Block &body = function.front();
  for (auto [result, proposal] :
       llvm::zip(body.getTerminator()->getOperands(), proposals))
    frame.proposals.try_emplace(result, proposal);
  for (Operation &op : body.without_terminator())
    if (failed(evaluateOp(op, frame)))
      return failure();

  Evaluation evaluation{.flops = frame.flops};
  for (OpOperand &returned : body.getTerminator()->getOpOperands()) {
    auto result = frame.results.find(returned.get());
    if (result == frame.results.end())
      return emitError(returned.getOwner()->getLoc())
             << "expected result " << returned.getOperandNumber()
             << " to be a tensor that an 'mla' op computes";
    evaluation.results.push_back(result->second);
  }
  for (BlockArgument argument : function.getArguments())
    if (isa<MemRefType>(argument.getType()))
      evaluation.written.push_back(Result::getExact(frame.getTensor(argument)));
  return evaluation;
}

FailureOr<Evaluation> interpret(func::FuncOp function,
                                ArrayRef<Argument> arguments, int64_t maxRows,
                                ArrayRef<Tensor> proposals) {
  if (!function.getBody().hasOneBlock())
    return emitError(function.getLoc(), "expected a body of one block");
  Frame frame(maxRows);
  std::optional<Evaluation> exact =
      evaluateBody(function, arguments, proposals, frame);
  if (!exact)
    return failure();
  if (llvm::any_of(
          function.getOps<mla::AttentionOp>(),
          [](mla::AttentionOp op) { return op.getLossy().has_value(); })) {
    frame.isLossy = true;
    std::optional<Evaluation> lossy =
        evaluateBody(function, arguments, proposals, frame);
    if (!lossy)
      return failure();
    exact->lossyResults = std::move(lossy->results);
  }
  return std::move(*exact);
}

} // namespace mlac::reference
