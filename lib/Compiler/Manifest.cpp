#include "lib/Compiler/Manifest.h"

#include "dialect/MLA/Signature.h"
#include "dialect/Tile/Tile.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "passes/Support/Kernels.h"
#include "runtime/Limits.h"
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
  json::Object describeTensorMap(Value tensor, ArrayRef<int64_t> entry);
  json::Object expressAddress(Value tensor);
  json::Value expressSize(Value tensor, int64_t axis);
  json::Value expressStride(Value tensor, int64_t axis);
  json::Array describeSteps(Block &block);
  json::Value express(Value value);
  json::Value spellOut(Value value);
  void placeWorkspace();
  void limit(StringRef what, size_t count, size_t most);
  json::Value name(json::Value expression);
  SmallVector<json::Value> getStrides(Value tensor);
  json::Value expressComparison(arith::CmpIOp op);
  json::Array expressAll(ValueRange values) {
    return json::Array(
        llvm::map_range(values, [&](Value value) { return express(value); }));
  }
  int64_t getNumber(Value operand) {
    return llvm::find(operands, operand) - operands.begin();
  }

  func::FuncOp plan;
  bool isTooLarge = false;
  SmallVector<Value> operands;
  /// The manifest's `values`, and what refers to each shared one.
  json::Array values;
  DenseMap<Value, std::optional<json::Value>> named;
  /// Where each tensor in the workspace starts, and the workspace's size.
  DenseMap<Value, std::optional<json::Value>> offsets;
  json::Value workspace = 0;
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

/// Makes `expression` one of the values, which a call works out only once.
json::Value PlanWriter::name(json::Value expression) {
  values.push_back(std::move(expression));
  return json::Array{"value", values.size() - 1};
}

json::Value PlanWriter::express(Value value) {
  Operation *op = value.getDefiningOp();
  if (value.hasOneUse() || !op || isa<memref::DimOp, arith::IndexCastOp>(op) ||
      op->getNumOperands() == 0)
    return spellOut(value);
  if (!named.contains(value)) {
    json::Value reference = name(spellOut(value));
    named[value] = std::move(reference);
  }
  return *named[value];
}

/// A plan's integers are never negative, and its checks keep them from
/// overflowing, so widths and signs do not matter.
json::Value PlanWriter::spellOut(Value value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return value.getType().isInteger(1) ? *constant & 1 : *constant;
  Operation *op = value.getDefiningOp();
  if (!op && value.getParentBlock() != &plan.front())
    unwritable = value.getParentBlock()->getParentOp();
  if (!op)
    return json::Array{"scalar", getNumber(value)};
  if (auto dim = dyn_cast<memref::DimOp>(op)) {
    // The plan's own tensors have their sizes as operands.
    Operation *source = dim.getSource().getDefiningOp();
    std::optional<int64_t> axis = dim.getConstantIndex();
    if (isa_and_present<OutputOp, WorkspaceOp>(source) && axis)
      return express(source->getOperand(*axis));
    return json::Array{"dim", getNumber(dim.getSource()),
                       express(dim.getIndex())};
  }
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return expressComparison(comparison);
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtUIOp>(op))
    return express(op->getOperand(0));

  StringRef form = llvm::TypeSwitch<Operation *, StringRef>(op)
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
  if (form.empty() && !unwritable)
    unwritable = op;
  json::Array expression = expressAll(op->getOperands());
  expression.insert(expression.begin(), form);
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
    if (auto attr = plan.getArgAttrOfType<IntegerAttr>(
            argument.getArgNumber(), TileDialect::kDenseAxesAttr))
      entry["dense_axes"] = attr.getInt();
    if (auto attr = plan.getArgAttrOfType<TypeAttr>(argument.getArgNumber(),
                                                    TileDialect::kFp8Attr))
      entry["fp8"] = llvm::formatv("{0}", attr.getValue());
    if (plan.getArgAttr(argument.getArgNumber(), TileDialect::kWrittenAttr))
      entry["written"] = true;
  } else {
    shape = expressAll(operand.getDefiningOp()->getOperands());
    if (auto attr = plan.getResultAttrOfType<IntegerAttr>(
            getNumber(operand) - plan.getNumArguments(),
            TileDialect::kAlignmentAttr))
      alignment = attr.getInt();
  }
  entry["shape"] = std::move(shape);
  entry["alignment"] = alignment;
  entry["contiguous_rows"] =
      tensor.getRank() > 0 && tensor.isLastDimUnitStride();
  return entry;
}

/// Of a tensor in the workspace, after its number of elements.
SmallVector<json::Value> PlanWriter::getStrides(Value tensor) {
  SmallVector<json::Value> strides{1};
  for (Value size : llvm::reverse(tensor.getDefiningOp()->getOperands()))
    strides.insert(strides.begin(),
                   json::Array{"mul", express(size), strides.front()});
  return strides;
}

/// Whether every launch that takes `tensor` is over before any that takes
/// `other`. A loop counts as one launch.
static bool diesBefore(WorkspaceOp tensor, WorkspaceOp other, Block &body) {
  auto getSteps = [&](WorkspaceOp own) {
    return llvm::map_range(
        llvm::make_filter_range(own->getUsers(), llvm::IsaPred<LaunchOp>),
        [&](Operation *launch) { return body.findAncestorOpInBlock(*launch); });
  };
  return llvm::all_of(getSteps(tensor), [&](Operation *last) {
    return llvm::all_of(getSteps(other), [&](Operation *first) {
      return last->isBeforeInBlock(first);
    });
  });
}

/// As a stack, whose top is given up once no later tensor is in use beside it.
/// So attention reuses the memory of the scores that chose its keys.
void PlanWriter::placeWorkspace() {
  constexpr int64_t kAlignment = 128;
  SmallVector<WorkspaceOp> tensors = collect<WorkspaceOp>(plan), stack;
  json::Value top = 0;
  auto reachTop = [&] {
    workspace = workspace == 0 ? top : name(json::Array{"max", workspace, top});
  };
  for (auto [number, tensor] : llvm::enumerate(tensors)) {
    auto isDead = [&](WorkspaceOp held) {
      return llvm::all_of(llvm::drop_begin(tensors, number),
                          [&](WorkspaceOp later) {
                            return diesBefore(held, later, plan.front());
                          });
    };
    if (!stack.empty() && isDead(stack.back()))
      reachTop();
    while (!stack.empty() && isDead(stack.back()))
      top = *offsets[stack.pop_back_val()];
    stack.push_back(tensor);
    offsets[tensor] = top;
    json::Array bytes{"mul", getStrides(tensor).front(),
                      tensor.getType().getElementTypeBitWidth() / 8};
    json::Array lines{"ceildiv", std::move(bytes), kAlignment};
    top = name(json::Array{"add", top,
                           json::Array{"mul", std::move(lines), kAlignment}});
  }
  reachTop();
}

json::Object PlanWriter::expressAddress(Value tensor) {
  if (tensor.getDefiningOp<WorkspaceOp>())
    return json::Object{{"workspace", *offsets[tensor]}};
  return json::Object{{"pointer", getNumber(tensor)}};
}

json::Value PlanWriter::expressSize(Value tensor, int64_t axis) {
  if (auto scratch = tensor.getDefiningOp<WorkspaceOp>())
    return express(scratch.getSizes()[axis]);
  return json::Array{"dim", getNumber(tensor), axis};
}

json::Value PlanWriter::expressStride(Value tensor, int64_t axis) {
  if (tensor.getDefiningOp<WorkspaceOp>())
    return getStrides(tensor)[axis + 1];
  return json::Array{"stride", getNumber(tensor), axis};
}

json::Object PlanWriter::describeTensorMap(Value tensor,
                                           ArrayRef<int64_t> entry) {
  ArrayRef<int64_t> box =
      entry.take_front(cast<MemRefType>(tensor.getType()).getRank());
  int64_t rowStride = entry.size() > box.size() ? entry.back() : 0;
  json::Array axes;
  // What the folded axes span, in elements.
  std::optional<json::Value> folded;
  for (auto [axis, boxSize] : llvm::enumerate(box)) {
    json::Value size = expressSize(tensor, int64_t(axis));
    json::Value stride = expressStride(tensor, int64_t(axis));
    if (rowStride && axis == 1)
      stride = rowStride;
    // A plane is found by its column, so the last row reaches the page's end.
    if (rowStride && axis + 1 == box.size())
      size = json::Array{"add", rowStride,
                         json::Array{"mul", expressSize(tensor, 1),
                                     json::Array{"sub", size, rowStride}}};
    if (boxSize == 0 && axes.empty())
      folded = json::Array{"add", folded.value_or(0),
                           json::Array{"mul", size, stride}};
    if (boxSize == 0)
      continue;
    if (folded && axes.empty())
      size = json::Array{
          "add", size,
          json::Array{"div", *folded, json::Array{"max", stride, 1}}};
    axes.push_back(
        json::Object{{"size", size}, {"stride", stride}, {"box", boxSize}});
  }
  return json::Object{
      {"start", expressAddress(tensor)},
      {"element_bytes",
       getElementTypeOrSelf(tensor).getIntOrFloatBitWidth() / 8},
      {"axes", std::move(axes)}};
}

void PlanWriter::limit(StringRef what, size_t count, size_t most) {
  if (count > most && !std::exchange(isTooLarge, true))
    emitError(plan.getLoc())
        << "function '" << plan.getName() << "' needs " << count << " " << what
        << ", but the limit is " << most << "; give it fewer ops or tensors";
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
      if (scf::getForInductionVarOwner(argument))
        pass("trip", true);
      else if (argument.getType().isIndex())
        pass("i64", express(argument));
      else
        pass("scalar", number);
      continue;
    }
    // MLIR passes a memref as two pointers, an offset, sizes and strides.
    for (int copy = 0; copy < 2; ++copy)
      parameters.push_back(expressAddress(argument));
    pass("i64", 0);
    for (int64_t axis : llvm::seq(tensor.getRank()))
      pass("i64", expressSize(argument, axis));
    for (int64_t axis : llvm::seq(tensor.getRank()))
      pass("i64", expressStride(argument, axis));
  }
  limit("parameters for a kernel", parameters.size(), runtime::kMaxParameters);
  Operation *kernel =
      SymbolTable::lookupNearestSymbolFrom(launch, launch.getKernel());
  BlockSize size = BlockSize::of(kernel);
  json::Object entry{{"kernel", launch.getKernel().getLeafReference().str()},
                     {"blocks", express(launch.getBlocks())},
                     {"threads", size.threads},
                     {"shared_bytes", size.sharedBytes},
                     {"parameters", std::move(parameters)}};
  if (kernel->hasAttr(TileDialect::kOverlapsAttr))
    entry["overlaps"] = true;
  if (auto maps =
          kernel->getAttrOfType<ArrayAttr>(TileDialect::kTensorMapsAttr)) {
    limit("tensor maps for a kernel", maps.size(), runtime::kMaxTensorMaps);
    entry["tensor_maps"] = json::Array(llvm::map_range(
        maps.getAsRange<DenseI64ArrayAttr>(),
        [&](ArrayRef<int64_t> map) -> json::Value {
          return describeTensorMap(launch.getArguments()[map.front()],
                                   map.drop_front());
        }));
  }
  return entry;
}

json::Array PlanWriter::describeSteps(Block &block) {
  json::Array steps;
  for (Operation &op : block) {
    if (auto launch = dyn_cast<LaunchOp>(op))
      steps.push_back(json::Object{{"launch", describeLaunch(launch)}});
    if (auto loop = dyn_cast<scf::ForOp>(op))
      steps.push_back(json::Object{
          {"repeat", json::Object{{"count", express(loop.getUpperBound())},
                                  {"steps", describeSteps(*loop.getBody())}}}});
  }
  return steps;
}

FailureOr<json::Object> PlanWriter::write() {
  json::Array arguments, results, checks;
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
  placeWorkspace();
  json::Array steps = describeSteps(plan.front());
  if (unwritable)
    return unwritable->emitOpError("cannot be part of a launch plan");
  limit("values in its plan", values.size(), runtime::kMaxValues);
  if (isTooLarge)
    return failure();

  return json::Object{
      {"name", plan.getName().str()},  {"arguments", std::move(arguments)},
      {"results", std::move(results)}, {"checks", std::move(checks)},
      {"values", std::move(values)},   {"workspace", std::move(workspace)},
      {"steps", std::move(steps)}};
}

FailureOr<json::Object> describePlan(func::FuncOp plan) {
  return PlanWriter(plan).write();
}

} // namespace mlac
