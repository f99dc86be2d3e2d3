// Turns a function of `mla` ops into a launch plan and a module of kernels.

#include "dialect/MLA/Signature.h"
#include "passes/Kernels.h"
#include "passes/Passes.h"
#include "passes/Tiling/Program.h"
#include "passes/Tiling/TileAttention.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlac::tile;
using llvm::formatv;

namespace mlac {

#define GEN_PASS_DEF_TILEPROGRAM
#include "passes/Passes.h.inc"

/// Kernels count in i32, and run a few tiles past the end.
constexpr int64_t kMaxCount = int64_t(1) << 30;

/// Whether kernels read `tensor` a whole row at a time.
static bool isGathered(Value tensor) {
  return llvm::any_of(tensor.getUsers(), [&](Operation *user) {
    if (auto view = dyn_cast<mla::GatherKVOp>(user))
      return view.getCache() == tensor;
    auto attention = dyn_cast<mla::AttentionOp>(user);
    return attention && attention.getQuery() == tensor;
  });
}

/// Callers may pass any strides, except within a row that moves whole.
static Type getPlanType(Value value) {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  if (!tensor)
    return value.getType();
  SmallVector<int64_t> strides(tensor.getRank(), ShapedType::kDynamic);
  auto producer = value.getDefiningOp<mla::AttentionOp>();
  if (isGathered(value) || (producer && value == producer.getOut()))
    strides.back() = 1;
  return MemRefType::get(
      tensor.getShape(), tensor.getElementType(),
      StridedLayoutAttr::get(value.getContext(), /*offset=*/0, strides));
}

namespace {

class PlanBuilder {
public:
  PlanBuilder(func::FuncOp program, SymbolTable &symbols, const Target &target);
  void build();

private:
  void declarePlan();
  void emitChecks(mla::AttentionOp op);
  void emitOutputs(mla::AttentionOp op);
  void emitLaunches(mla::AttentionOp op);
  Value countBlocks(mla::AttentionOp op, ScheduleAttr schedule);
  KernelOp emitKernel(mla::AttentionOp op, VariantAttr variant,
                      ArrayRef<Value> passed);

  void require(Value condition, const std::string &message, ValueRange values);
  Value getSize(const mla::Axis &axis);
  std::string getName(Value value);
  OperandRange getReturned() {
    return program.front().getTerminator()->getOperands();
  }

  func::FuncOp program, plan;
  ModuleOp kernels;
  Emitter b;
  Scope scope;
};

} // namespace

PlanBuilder::PlanBuilder(func::FuncOp program, SymbolTable &symbols,
                         const Target &target)
    : program(program), b(program.getLoc(), program) {
  kernels = ModuleOp::create(program.getLoc(),
                             (program.getName() + "_kernels").str());
  kernels->setAttr(TileDialect::kTargetAttr, b.getStringAttr(target.getName()));
  symbols.insert(kernels, std::next(program->getIterator()));
}

void PlanBuilder::build() {
  declarePlan();
  for (mla::AttentionOp op : program.getOps<mla::AttentionOp>()) {
    b.setLoc(op.getLoc());
    emitChecks(op);
    emitOutputs(op);
    emitLaunches(op);
  }
  func::ReturnOp::create(
      b, llvm::map_to_vector(getReturned(), [&](Value v) { return scope[v]; }));
  eraseDeadOps(plan);
  eraseDeadOps(kernels);
  program.erase();
}

void PlanBuilder::declarePlan() {
  plan = func::FuncOp::create(
      b, program.getName(),
      b.getFunctionType(
          llvm::map_to_vector(program.getArguments(), getPlanType),
          llvm::map_to_vector(getReturned(), getPlanType)));
  b.setInsertionPointToStart(plan.addEntryBlock());
  StringRef nameAttr = mla::MLADialect::kNameAttr;
  for (auto [index, argument] : llvm::enumerate(program.getArguments())) {
    scope.bind(argument, plan.getArgument(index));
    plan.setArgAttr(index, nameAttr, b.getStringAttr(getName(argument)));
    if (isGathered(argument))
      plan.setArgAttr(index, TileDialect::kAlignmentAttr,
                      b.getI64IntegerAttr(SharedLayout::kChunkBytes));
  }
  for (auto [index, result] : llvm::enumerate(getReturned()))
    plan.setResultAttr(index, nameAttr, b.getStringAttr(getName(result)));
}

std::string PlanBuilder::getName(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return mla::getArgumentName(program, argument.getArgNumber());
  return mla::getResultName(program, llvm::find(getReturned(), value) -
                                         getReturned().begin());
}

Value PlanBuilder::getSize(const mla::Axis &axis) {
  return ShapedType::isStatic(axis.getSize()) ? b.index(axis.getSize())
                                              : scope.getSize(b, axis);
}

void PlanBuilder::require(Value condition, const std::string &message,
                          ValueRange values) {
  if (!matchPattern(condition, m_One()))
    RequireOp::create(b, condition, message, values);
}

void PlanBuilder::emitChecks(mla::AttentionOp op) {
  auto view = op.getView().getDefiningOp<mla::GatherKVOp>();
  for (auto [what, axis, reference] : llvm::concat<const mla::AxisMatch>(
           view.getAxisMatches(), op.getAxisMatches())) {
    // A result's dynamic sizes come from the arguments, so cannot differ.
    if (isa<OpResult>(axis.tensor) &&
        (ShapedType::isDynamic(axis.getSize()) ||
         !llvm::is_contained(getReturned(), axis.tensor)))
      continue;
    Value found = getSize(axis), expected = getSize(reference);
    require(b.equal(found, expected),
            formatv("'{0}' has {{0} {1}, but '{2}' has {{1}",
                    getName(axis.tensor), what, getName(reference.tensor)),
            {found, expected});
  }

  for (auto [what, axis] : {std::pair("heads", op.getHeadAxis()),
                            std::pair("KV heads", view.getKVHeadAxis()),
                            std::pair("keys", view.getStorage().getRowAxis()),
                            std::pair("slots", view.getSlotAxis())}) {
    Value size = getSize(axis);
    require(b.atLeast(b.index(kMaxCount), size),
            formatv("'{0}' has {{0} {1}, but the limit is {2}",
                    getName(axis.tensor), what, kMaxCount),
            size);
  }

  Value heads = getSize(op.getHeadAxis());
  Value kvHeads = getSize(view.getKVHeadAxis());
  std::string cache = getName(view.getCache());
  require(b.atLeast(kvHeads, 1), formatv("'{0}' has no KV heads", cache), {});
  require(b.equal(b.rem(heads, kvHeads), 0),
          formatv("the {{0} heads of '{0}' are not a multiple of the {{1} KV "
                  "heads of '{1}'",
                  getName(op.getQuery()), cache),
          {heads, kvHeads});
}

void PlanBuilder::emitOutputs(mla::AttentionOp op) {
  for (Value result : op.getResults()) {
    if (!llvm::is_contained(getReturned(), result))
      continue;
    auto type = cast<MemRefType>(getPlanType(result));
    // A result's leading axes are the query's.
    SmallVector<Value> sizes;
    for (int64_t axis : llvm::seq(type.getRank()))
      sizes.push_back(getSize(
          {type.isDynamicDim(axis) ? op.getQuery() : result, "", axis}));
    scope.bind(result, OutputOp::create(b, type, sizes));
  }
}

Value PlanBuilder::countBlocks(mla::AttentionOp op, ScheduleAttr schedule) {
  Value items = countAttentionItems(b, scope, op, schedule);
  require(b.atLeast(b.index(kMaxCount), items),
          formatv("'{0}' makes {{0} tiles of heads, but the limit is {1}",
                  getName(op.getQuery()), kMaxCount),
          items);
  if (std::optional<int64_t> resident = schedule.getResident())
    return b.min(items, b.mul(ProcessorsOp::create(b), *resident));
  return items;
}

/// Each variant has a launch, which has no blocks unless the variant is chosen.
void PlanBuilder::emitLaunches(mla::AttentionOp op) {
  SmallVector<Value> passed(program.getArguments());
  llvm::copy_if(op.getResults(), std::back_inserter(passed),
                [&](Value result) { return scope[result]; });
  if (passed.size() == program.getNumArguments())
    return;

  Value heads = countGroupHeads(b, scope, op);
  int64_t served = 0;
  for (auto variant :
       cast<ArrayAttr>(op.getScheduleAttr()).getAsRange<VariantAttr>()) {
    Value isChosen = b.less(b.i32(served), heads);
    served = variant.getMaxHeads().value_or(kMaxCount);
    if (served < kMaxCount)
      isChosen = b.bitAnd(isChosen, b.atLeast(b.i32(served), heads));
    if (matchPattern(isChosen, m_Zero()))
      continue;
    Value blocks =
        b.select(isChosen, countBlocks(op, variant.getSchedule()), 0);
    KernelOp kernel = emitKernel(op, variant, passed);
    LaunchOp::create(
        b,
        SymbolRefAttr::get(kernels.getSymNameAttr(),
                           FlatSymbolRefAttr::get(kernel.getSymNameAttr())),
        blocks, llvm::map_to_vector(passed, [&](Value v) { return scope[v]; }));
  }
}

KernelOp PlanBuilder::emitKernel(mla::AttentionOp op, VariantAttr variant,
                                 ArrayRef<Value> passed) {
  ScheduleAttr schedule = variant.getSchedule();
  // Profilers show this name, and assemblers take only an identifier.
  std::string name = formatv("mlac_{0}_{1}", program.getName(),
                             kernels.getBody()->getOperations().size());
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToEnd(kernels.getBody());
  auto kernel = KernelOp::create(
      b, name, llvm::map_to_vector(passed, getPlanType), schedule);
  std::string preset = variant.getName().str();
  if (std::optional<int64_t> heads = variant.getMaxHeads())
    preset += formatv(" (to {0} heads)", *heads);
  kernel->setAttr(TileDialect::kPresetAttr, b.getStringAttr(preset));
  b.setInsertionPointToStart(kernel.getBody());
  Scope inner;
  for (auto [value, argument] : llvm::zip(passed, kernel.getArguments()))
    inner.bind(value, argument);
  inner.emitScalars(b, program.front());

  Value items = b.toI32(countAttentionItems(b, inner, op, schedule));
  Value first = BlockIdOp::create(b), step = BlockCountOp::create(b);
  auto loop = scf::ForOp::create(b, first, items, step);
  b.setInsertionPointToStart(loop.getBody());
  emitAttentionItem(b, inner, op, schedule, loop.getInductionVar());
  return kernel;
}

namespace {

struct TileProgramPass : impl::TileProgramBase<TileProgramPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      if (collect<mla::AttentionOp>(function).empty())
        continue;
      const Target *target =
          succeeded(verifyProgram(function)) ? getTarget(function) : nullptr;
      if (!target)
        return signalPassFailure();
      PlanBuilder(function, symbols, *target).build();
    }
  }
};

} // namespace
} // namespace mlac
