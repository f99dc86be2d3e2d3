#include "lib/Compiler/Manifest.h"

#include "dialect/MLA/Signature.h"
#include "dialect/Tile/Tile.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlac::tile;
namespace json = llvm::json;

namespace mlac {

BlockSize BlockSize::of(Operation *kernel) {
  auto get = [&](StringRef name, int64_t onHost) {
    auto attr = kernel->getAttrOfType<IntegerAttr>(name);
    return attr ? attr.getInt() : onHost;
  };
  return {get(TileDialect::kThreadsAttr, 1),
          get(TileDialect::kSharedBytesAttr, 0)};
}

namespace {

class PlanWriter {
public:
  explicit PlanWriter(func::FuncOp plan)
      : plan(plan), operands(plan.getArguments()) {
    llvm::append_range(operands, plan.front().getTerminator()->getOperands());
  }

  FailureOr<json::Object> write();

private:
  json::Object describeOperand(Value operand, std::string name);
  json::Object describeLaunch(LaunchOp launch);
  json::Value express(Value value);
  json::Value expressComparison(arith::CmpIOp op);
  json::Array expressAll(ValueRange values) {
    return json::Array(
        llvm::map_range(values, [&](Value value) { return express(value); }));
  }
  int64_t getNumber(Value operand) {
    return llvm::find(operands, operand) - operands.begin();
  }

  func::FuncOp plan;
  SmallVector<Value> operands;
  /// The first op that the manifest has no form for.
  Operation *unwritable = nullptr;
};

} // namespace

json::Value PlanWriter::expressComparison(arith::CmpIOp op) {
  using enum arith::CmpIPredicate;
  json::Value lhs = express(op.getLhs()), rhs = express(op.getRhs());
  switch (op.getPredicate()) {
  case eq:
    return json::Array{"eq", lhs, rhs};
  case ne:
    return json::Array{"ne", lhs, rhs};
  case slt:
  case ult:
    return json::Array{"lt", lhs, rhs};
  case sle:
  case ule:
    return json::Array{"le", lhs, rhs};
  case sgt:
  case ugt:
    return json::Array{"lt", rhs, lhs};
  case sge:
  case uge:
    return json::Array{"le", rhs, lhs};
  }
  llvm_unreachable("unknown predicate");
}

/// A plan's integers are never negative, and its checks keep them from
/// overflowing, so widths and signs do not matter.
json::Value PlanWriter::express(Value value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return *constant;
  Operation *op = value.getDefiningOp();
  if (!op)
    return json::Array{"scalar", getNumber(value)};
  if (auto dim = dyn_cast<memref::DimOp>(op))
    return json::Array{"dim", getNumber(dim.getSource()),
                       express(dim.getIndex())};
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return expressComparison(comparison);
  if (isa<arith::IndexCastOp>(op))
    return express(op->getOperand(0));

  StringRef name = llvm::TypeSwitch<Operation *, StringRef>(op)
                       .Case([](arith::AddIOp) { return "add"; })
                       .Case([](arith::SubIOp) { return "sub"; })
                       .Case([](arith::MulIOp) { return "mul"; })
                       .Case([](arith::DivUIOp) { return "div"; })
                       .Case([](arith::RemUIOp) { return "rem"; })
                       .Case([](arith::MinSIOp) { return "min"; })
                       .Case([](arith::MaxSIOp) { return "max"; })
                       .Case([](arith::AndIOp) { return "and"; })
                       .Case([](arith::OrIOp) { return "or"; })
                       .Case([](arith::SelectOp) { return "select"; })
                       .Case([](ProcessorsOp) { return "processors"; })
                       .Default(StringRef());
  if (name.empty() && !unwritable)
    unwritable = op;
  json::Array expression = expressAll(op->getOperands());
  expression.insert(expression.begin(), name);
  return expression;
}

json::Object PlanWriter::describeOperand(Value operand, std::string name) {
  Type element = getElementTypeOrSelf(operand);
  json::Object entry{{"name", std::move(name)},
                     {"type", llvm::formatv("{0}", element)}};
  auto tensor = dyn_cast<MemRefType>(operand.getType());
  if (!tensor)
    return entry;

  json::Array shape;
  int64_t alignment = llvm::divideCeil(element.getIntOrFloatBitWidth(), 8);
  if (auto argument = dyn_cast<BlockArgument>(operand)) {
    for (int64_t size : tensor.getShape())
      shape.push_back(ShapedType::isStatic(size) ? json::Value(size) : nullptr);
    if (auto attr = plan.getArgAttrOfType<IntegerAttr>(
            argument.getArgNumber(), TileDialect::kAlignmentAttr))
      alignment = attr.getInt();
  } else {
    shape = expressAll(operand.getDefiningOp()->getOperands());
  }
  entry["shape"] = std::move(shape);
  entry["alignment"] = alignment;
  entry["contiguous_rows"] =
      tensor.getRank() > 0 && tensor.isLastDimUnitStride();
  return entry;
}

json::Object PlanWriter::describeLaunch(LaunchOp launch) {
  json::Array parameters;
  auto pass = [&](StringRef kind, json::Value value) {
    parameters.push_back(json::Object{{kind, std::move(value)}});
  };
  for (Value argument : launch.getArguments()) {
    int64_t number = getNumber(argument);
    auto tensor = dyn_cast<MemRefType>(argument.getType());
    if (!tensor) {
      pass("scalar", number);
      continue;
    }
    // MLIR passes a memref as two pointers, an offset, sizes and strides.
    pass("pointer", number);
    pass("pointer", number);
    pass("i64", 0);
    for (StringRef what : {"dim", "stride"})
      for (int64_t axis : llvm::seq(tensor.getRank()))
        pass("i64", json::Array{what, number, axis});
  }
  BlockSize size = BlockSize::of(
      SymbolTable::lookupNearestSymbolFrom(launch, launch.getKernel()));
  return json::Object{{"kernel", launch.getKernel().getLeafReference().str()},
                      {"blocks", express(launch.getBlocks())},
                      {"threads", size.threads},
                      {"shared_bytes", size.sharedBytes},
                      {"parameters", std::move(parameters)}};
}

FailureOr<json::Object> PlanWriter::write() {
  json::Array arguments, results, checks, steps;
  unsigned count = plan.getNumArguments();
  for (auto [index, operand] : llvm::enumerate(operands)) {
    if (index < count)
      arguments.push_back(
          describeOperand(operand, mla::getArgumentName(plan, index)));
    else
      results.push_back(
          describeOperand(operand, mla::getResultName(plan, index - count)));
  }
  for (RequireOp check : plan.getOps<RequireOp>())
    checks.push_back(json::Object{{"condition", express(check.getCondition())},
                                  {"message", check.getMessage().str()},
                                  {"values", expressAll(check.getValues())}});
  for (LaunchOp launch : plan.getOps<LaunchOp>())
    steps.push_back(json::Object{{"launch", describeLaunch(launch)}});
  if (unwritable)
    return unwritable->emitOpError("cannot be part of a launch plan");

  return json::Object{{"name", plan.getName().str()},
                      {"arguments", std::move(arguments)},
                      {"results", std::move(results)},
                      {"checks", std::move(checks)},
                      {"workspace", 0},
                      {"steps", std::move(steps)}};
}

FailureOr<json::Object> describePlan(func::FuncOp plan) {
  return PlanWriter(plan).write();
}

} // namespace mlac
