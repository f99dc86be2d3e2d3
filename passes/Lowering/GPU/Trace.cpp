// Has the first thread of each role read the chip's timer whenever the role
// starts a stage or a wait.

#include "passes/Lowering/GPU/Trace.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "passes/Passes.h"
#include "passes/Support/Diagnostics.h"
#include "passes/Support/Kernels.h"
#include "passes/Tiling/Plan/Kernel.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_TRACE
#include "passes/Passes.h.inc"

static Value readTimer(Emitter &b) {
  return b.toI32(b.call("llvm.readsteadycounter", {}, b.getI64Type()));
}

/// Empty for an op that takes no time worth showing.
static std::string nameActivity(Operation *op) {
  if (isa<AcquireOp, WaitOp>(op))
    return (trace::kWait + (isa<AcquireOp>(op) ? "a slot of " : "") +
            op->getOperand(0).getDefiningOp<ChannelOp>().getName())
        .str();
  if (isa<AwaitOp>(op))
    return (trace::kWait + "MMA").str();
  if (isa<SyncOp>(op))
    return (trace::kWait + "block").str();
  std::string name;
  op->walk([&](Operation *inner) {
    if (!isa<IssueOp, MmaOp>(inner) &&
        llvm::none_of(inner->getOperandTypes(), getTileType) &&
        llvm::none_of(inner->getResultTypes(), getTileType))
      return WalkResult::advance();
    StringRef stage = getRecordedStage(inner->getLoc());
    name = stage.empty() ? trace::kRun.str() : stage.str();
    return WalkResult::interrupt();
  });
  return name;
}

namespace {

using Names = SetVector<Attribute>;

/// Writes one role's track.
class Recorder {
public:
  /// `track` is an index. `count` is the thread's own i32 in memory, which LLVM
  /// makes a register.
  Recorder(Emitter &b, Names &names, Value records, Value track, Value isWriter,
           Value count)
      : b(b), names(names), records(records), track(track), isWriter(isWriter),
        count(count) {}

  Value getName(const Twine &name);
  void write(Value high, function_ref<Value()> getLow);
  void begin(const Twine &activity) {
    write(getName(activity), [&] { return readTimer(b); });
  }
  void instrument(Block &block);

private:
  Emitter &b;
  Names &names;
  Value records, track, isWriter, count;
};

} // namespace

Value Recorder::getName(const Twine &name) {
  Attribute attr = b.getStringAttr(name);
  names.insert(attr);
  return b.i32(llvm::find(names, attr) - names.begin());
}

void Recorder::write(Value high, function_ref<Value()> getLow) {
  Value place = LLVM::LoadOp::create(b, b.getI32Type(), count);
  LLVM::StoreOp::create(b, b.min(b.add(place, 1), trace::kTrackLength - 1),
                        count);
  Value record = b.bitOr(b.shift(b.zeroExtend(high, b.getI64Type()), 32),
                         b.zeroExtend(getLow(), b.getI64Type()));
  b.when(isWriter, [&] {
    memref::StoreOp::create(b, record, records,
                            ValueRange{track, b.toIndex(place)});
  });
}

/// Scalar work counts towards the stage that follows it, or else as `kRun`.
void Recorder::instrument(Block &block) {
  std::string current;
  Operation *start = &block.front();
  auto switchTo = [&](StringRef activity, Operation *before) {
    b.setInsertionPoint(before);
    if (std::exchange(current, activity.str()) != activity)
      begin(activity);
  };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    bool nests = isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op) &&
                 holds<AcquireOp, AwaitOp, SyncOp, WaitOp>(op);
    std::string activity = nests ? "" : nameActivity(op);
    bool waits = StringRef(activity).starts_with(trace::kWait);
    if (StringRef(current).starts_with(trace::kWait) &&
        (nests || op == block.getTerminator() || (waits && isa<SyncOp>(op))))
      switchTo(trace::kRun, start);
    if (nests) {
      for (Region &region : op->getRegions())
        for (Block &inner : region)
          instrument(inner);
      current.clear();
    } else if (activity.empty()) {
      continue;
    } else {
      switchTo(activity, waits ? op : start);
    }
    start = op->getNextNode();
  }
}

/// Traces the launch into the tracks from `first` on, and returns their end.
static Value traceLaunch(Emitter &host, LaunchOp launch, KernelOp op,
                         const GpuTarget &gpu, Value records, Value first,
                         Names &names) {
  constexpr unsigned kPrivateSpace = 5;
  SmallVector<RoleOp> roles = collect<RoleOp>(op);
  Value blocks = launch.getBlocks();
  Value stride = host.max(host.ceilDiv(blocks, trace::kMaxBlocks), 1);
  Kernel kernel(op, host, launch.getArguments());
  Emitter &b = kernel.b;
  Value entered = readTimer(b), one = b.i32(1);
  Value count = LLVM::AllocaOp::create(
      b, b.getType<LLVM::LLVMPointerType>(kPrivateSpace), b.getI32Type(), one);
  LLVM::StoreOp::create(b, b.i32(0), count);
  Value block = b.add(b.mul(BlockIdOp::create(b), op.getClusterSize()),
                      BlockRankOp::create(b));
  // The last block is always traced.
  Value later = b.sub(b.sub(kernel.receive(blocks), 1), b.toIndex(block));
  Value step = b.toI32(kernel.receive(stride));
  Value isTraced = b.equal(b.rem(b.toI32(later), step), 0);
  Value tracks =
      b.add(b.mul(b.toIndex(b.div(b.toI32(later), step)), roles.size()),
            kernel.receive(first));
  Value own = kernel.receive(records);
  auto label = op->getAttrOfType<StringAttr>(TileDialect::kPresetAttr);
  for (auto [number, role] : llvm::enumerate(roles)) {
    Block &body = *role.getBody();
    b.setInsertionPoint(roles.front());
    Value isFirst = b.equal(ThreadIdOp::create(b),
                            role.getFirstWarp() * gpu.getLimits().warpSize);
    Recorder recorder(b, names, own, b.add(tracks, number),
                      b.bitAnd(isTraced, isFirst), count);
    recorder.instrument(body);
    b.setInsertionPointToStart(&body);
    recorder.write(
        recorder.getName(op.getName() + (label ? ": " + label.str() : "")),
        [&] { return recorder.getName(role.getName()); });
    recorder.write(block,
                   [&] { return b.i32(gpu.getLimits().nanosecondsPerTick); });
    recorder.write(recorder.getName(trace::kSetUp), [&] { return entered; });
    recorder.begin(trace::kRun);
    b.setInsertionPoint(body.getTerminator());
    recorder.begin(trace::kEnd);
  }
  launch.getArgumentsMutable().assign(kernel.finish());
  return host.add(host.mul(host.ceilDiv(blocks, stride), roles.size()), first);
}

/// Moves `value` and what it is computed from to before `place`.
static void hoist(Value value, Operation *place) {
  Operation *op = value.getDefiningOp();
  if (!op ||
      (op->getBlock() == place->getBlock() && op->isBeforeInBlock(place)))
    return;
  for (Value operand : op->getOperands())
    hoist(operand, place);
  op->moveBefore(place);
}

static LogicalResult tracePlan(func::FuncOp plan) {
  SmallVector<LaunchOp> launches = collect<LaunchOp>(plan);
  Emitter host(plan.getLoc(),
               plan.front().findAncestorOpInBlock(*launches.front()));
  Value length = host.index(trace::kTrackLength), tracks = host.index(0);
  auto records = OutputOp::create(
      host,
      MemRefType::get({ShapedType::kDynamic, trace::kTrackLength},
                      host.getI64Type(),
                      host.getAttr<StridedLayoutAttr>(
                          0, ArrayRef<int64_t>{ShapedType::kDynamic, 1})),
      ValueRange{tracks, length});
  host.setInsertionPoint(records);
  Names names;
  for (LaunchOp launch : launches) {
    auto kernel = SymbolTable::lookupNearestSymbolFrom<KernelOp>(
        launch, launch.getKernel());
    const Target *target = getTarget(launch);
    if (!target)
      return failure();
    if (!target->asGpu() || !kernel || !holds<RoleOp>(kernel))
      return plan.emitError("only a GPU's kernels can be traced, and only "
                            "from the Placed level or above");
    hoist(launch.getBlocks(), records);
    tracks = traceLaunch(host, launch, kernel, *target->asGpu(), records,
                         tracks, names);
  }
  records.getSizesMutable()[0].set(tracks);

  Operation *end = plan.front().getTerminator();
  end->insertOperands(end->getNumOperands(), records.getTensor());
  plan->setAttr(TileDialect::kTraceAttr,
                host.getArrayAttr(names.getArrayRef()));
  return plan.insertResult(plan.getNumResults(), records.getType(), {});
}

namespace {

struct TracePass : impl::TraceBase<TracePass> {
  void transform() override {
    for (auto plan : getOperation().getOps<func::FuncOp>())
      if (holds<LaunchOp>(plan) && !plan->hasAttr(TileDialect::kTraceAttr) &&
          failed(tracePlan(plan)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace mlac
