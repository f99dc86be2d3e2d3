#include "lib/Compiler/Plans.h"

#include "dialect/MLA/Signature.h"
#include "dialect/Runtime/Runtime.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "passes/Prepare/Program.h"
#include "passes/Support/Kernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

bool isPlan(func::FuncOp function) {
  return holds<LaunchOp>(function) || getKernelModule(function);
}

static ModuleOp getKernelModule(LaunchOp launch) {
  return SymbolTable::lookupNearestSymbolFrom<ModuleOp>(
      launch, launch.getKernel().getRootReference());
}

ModuleOp getKernelModule(func::FuncOp plan) {
  SmallVector<LaunchOp> launches = collect<LaunchOp>(plan);
  if (!launches.empty())
    return getKernelModule(launches.front());
  // A program whose results are all unused leaves an empty module after its
  // plan.
  auto next = dyn_cast_if_present<ModuleOp>(plan->getNextNode());
  return next && next.getBody()->empty() && !plan.isExternal() &&
                 !isProgram(plan)
             ? next
             : nullptr;
}

StringRef getLoweredTarget(ModuleOp module) {
  for (ModuleOp scope : collect<ModuleOp>(module))
    if (auto name = scope->getAttrOfType<StringAttr>(TileDialect::kTargetAttr))
      return name;
  return {};
}

/// The caller chooses the strides, so a kernel must not assume any.
static bool takesAnyStrides(MemRefType tensor) {
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (tensor.getMemorySpace() ||
      failed(tensor.getStridesAndOffset(strides, offset)) || offset != 0)
    return false;
  if (!strides.empty() && strides.back() == 1)
    strides.pop_back();
  return llvm::all_of(strides, ShapedType::isDynamic);
}

static LogicalResult verifyOperand(Value operand, StringRef name) {
  Type type = operand.getType();
  auto tensor = dyn_cast<MemRefType>(type);
  if (rt::isPassable(type) &&
      (tensor ? takesAnyStrides(tensor) : type.isIntOrFloat()))
    return success();
  return emitError(operand.getLoc())
         << "'" << name << "' is " << type
         << ", but a plan takes f32, i32, i64, and memrefs of a program's "
            "element types with a layout such as strided<[?, ?, 1]>";
}

static LogicalResult verifySignature(func::FuncOp plan) {
  for (auto [index, argument] : llvm::enumerate(plan.getArguments()))
    if (failed(verifyOperand(argument, mla::getArgumentName(plan, index))))
      return failure();
  Operation *terminator = plan.front().getTerminator();
  OperandRange results = terminator->getOperands();
  for (auto [index, result] : llvm::enumerate(results)) {
    if (!result.getDefiningOp<OutputOp>() || llvm::count(results, result) > 1)
      return terminator->emitError()
             << "result " << index
             << " must be an 'mla_tile.output' of its own";
    if (failed(verifyOperand(result, mla::getResultName(plan, index))))
      return failure();
  }
  return success();
}

static LogicalResult verifyLaunch(LaunchOp launch, ModuleOp kernels) {
  if (!kernels || getKernelModule(launch) != kernels)
    return launch.emitOpError(
        "must name a kernel in the one module that holds its plan's kernels");
  for (auto [index, argument] : llvm::enumerate(launch.getArguments())) {
    Operation *source = argument.getDefiningOp();
    if (source && !argument.getType().isIndex() &&
        !isa<OutputOp, PlanWorkOp, WorkspaceOp>(source))
      return launch.emitOpError()
             << "passes a computed " << argument.getType() << " as argument "
             << index << ", but a plan computes only indices";
  }
  return success();
}

static LogicalResult verifyStep(Operation *op, func::FuncOp plan) {
  if (auto launch = dyn_cast<LaunchOp>(op))
    return verifyLaunch(launch, getKernelModule(plan));
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    if (isZeroInteger(loop.getLowerBound()) && isOneInteger(loop.getStep()) &&
        loop.getNumResults() == 0)
      return success();
    return op->emitOpError(
        "in a plan must count from 0 in steps of 1, and carry nothing");
  }
  if (isa<OutputOp>(op) &&
      !llvm::is_contained(op->getUsers(), plan.front().getTerminator()))
    return op->emitOpError("must be returned");
  if (isa<RequireOp>(op) && op->getParentOp() != plan)
    return op->emitOpError("cannot be in a loop");
  // The manifest's writer refuses any pure op that it needs and cannot express.
  if (isa<OutputOp, RequireOp, WorkspaceOp>(op) ||
      (op->getNumRegions() == 0 && isMemoryEffectFree(op)))
    return success();
  return op->emitOpError("cannot be part of a launch plan");
}

LogicalResult verifyPlan(func::FuncOp plan) {
  if (!plan.getBody().hasOneBlock())
    return plan.emitError("a plan must be a single block");
  WalkResult walk =
      plan.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
        return isa<MergeSplitsOp>(op) ? WalkResult::skip()
                                      : WalkResult(verifyStep(op, plan));
      });
  return failure(walk.wasInterrupted() || failed(verifySignature(plan)));
}

} // namespace mlac
