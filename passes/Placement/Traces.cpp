#include "passes/Placement/Traces.h"

#include "passes/Support/Kernels.h"

#include "passes/Support/Diagnostics.h"
#include "llvm/ADT/TypeSwitch.h"

#include <deque>
#include <map>

using namespace mlir;
using namespace mlac::tile;
using llvm::BitVector;

namespace mlac {
namespace {

/// A role on its way through its events. Its warps are not in step, so what one
/// has done is not known to the others until it has been through a channel.
struct Runner {
  RoleOp role;
  int64_t block;
  SmallVector<Event, 0> events;
  size_t next = 0;
  /// Accesses that are over in every thread.
  BitVector known;
  /// Accesses that each thread has finished, but does not know that the role's
  /// other threads have.
  BitVector finished;
  /// Copies that have started, which only a commit waits for.
  BitVector copies;
  /// Writes to each shared channel, which only its commit waits for.
  std::map<Operation *, BitVector> sends;
  /// The reads of the MMA being started, and of each MMA not yet awaited.
  BitVector starting;
  std::deque<BitVector> products;
  /// The accesses of MMAs issued to tensor memory, which every later signal
  /// waits for.
  BitVector issued;
};

class Execution {
public:
  LogicalResult run(KernelOp kernel, ArrayRef<int64_t> trips);

  std::vector<Access> accesses;

private:
  /// A commit or release: its channel, its message, the releasing role, and
  /// the block that it comes from.
  using Signal = std::tuple<Operation *, int64_t, Operation *, int64_t>;

  /// Returns false if the runner must wait.
  bool step(Runner &runner);
  void access(Runner &runner, const Event &event);
  void send(Runner &runner, Signal signal);
  bool receive(Runner &runner, ArrayRef<Signal> awaited);
  SmallVector<Signal> getAwaited(const Runner &runner);
  LogicalResult reportDeadlock(KernelOp kernel, ArrayRef<int64_t> trips);

  int64_t blocks = 1;
  SmallVector<Runner, 0> runners;
  DenseMap<Signal, BitVector> signals;
  DenseMap<Operation *, SmallVector<RoleOp>> readers;
};

} // namespace

void Execution::access(Runner &runner, const Event &event) {
  ChannelOp channel;
  if (auto write = dyn_cast<WriteOp>(event.op))
    channel = getChannel(write.getSlot());
  else if (auto copy = dyn_cast<CopyOp>(event.op))
    channel = getChannel(copy.getSlot());
  bool isShared = channel && channel.getShared();
  BitVector &pending = isShared                 ? runner.sends[channel]
                       : isa<CopyOp>(event.op)  ? runner.copies
                       : isa<MmaOp>(event.op)   ? runner.starting
                       : isa<IssueOp>(event.op) ? runner.issued
                                                : runner.finished;
  bool isWrite = cast<RingOp>(event.subject).getInTensorMemory()
                     ? !isa<ReadOp>(event.op)
                     : isa<CopyOp, WriteOp>(event.op);
  Access access{event, isWrite, runner.block, isShared, runner.known};
  // Issued MMAs keep their order.
  if (isa<IssueOp>(event.op))
    access.after |= runner.issued;
  pending.resize(accesses.size());
  pending.push_back(true);
  accesses.push_back(std::move(access));
}

void Execution::send(Runner &runner, Signal signal) {
  BitVector &carried = signals[signal];
  carried |= runner.known;
  carried |= runner.finished;
  carried |= runner.issued;
}

SmallVector<Execution::Signal> Execution::getAwaited(const Runner &runner) {
  const Event &event = runner.events[runner.next];
  auto channel = cast<ChannelOp>(event.subject);
  int64_t previous = event.message - channel.getDepth();
  SmallVector<Signal> awaited;
  for (int64_t block : llvm::seq(blocks)) {
    if (block != runner.block && !channel.getShared())
      continue;
    if (isa<WaitOp>(event.op))
      awaited.emplace_back(channel, event.message, nullptr, block);
    else if (previous >= 0)
      for (RoleOp reader : readers[channel])
        awaited.emplace_back(channel, previous, reader, block);
  }
  return awaited;
}

bool Execution::receive(Runner &runner, ArrayRef<Signal> awaited) {
  if (!llvm::all_of(awaited, [&](Signal s) { return signals.contains(s); }))
    return false;
  for (Signal signal : awaited) {
    auto [channel, message, releaser, block] = signal;
    BitVector carried = signals[signal];
    // Another block may have no TMA copy to send to this one, so its commit
    // orders only its own copies to this channel.
    if (!releaser && block != runner.block &&
        cast<ChannelOp>(channel).isAccessedBy<CopyOp>())
      for (unsigned index : signals[signal].set_bits())
        carried[index] =
            accesses[index].isShared &&
            llvm::is_contained(cast<ChannelOp>(channel).getAccesses(),
                               accesses[index].op);
    runner.known |= carried;
  }
  return true;
}

bool Execution::step(Runner &runner) {
  const Event &event = runner.events[runner.next];
  if (isa<AcquireOp, WaitOp>(event.op))
    return receive(runner, getAwaited(runner));

  if (isa_and_present<RingOp>(event.subject)) {
    access(runner, event);
  } else if (isa<MmaOp>(event.op)) {
    runner.products.push_back(std::exchange(runner.starting, {}));
  } else if (auto await = dyn_cast<AwaitOp>(event.op)) {
    for (; runner.products.size() > await.getPending();
         runner.products.pop_front())
      runner.finished |= runner.products.front();
  } else if (isa<ReleaseOp>(event.op)) {
    send(runner, {event.subject, event.message, runner.role, runner.block});
  } else {
    Signal commit{event.subject, event.message, nullptr, runner.block};
    send(runner, commit);
    signals[commit] |= runner.sends[event.subject];
    if (cast<ChannelOp>(event.subject).isAccessedBy<CopyOp>())
      signals[commit] |= runner.copies;
  }
  return true;
}

LogicalResult Execution::reportDeadlock(KernelOp kernel,
                                        ArrayRef<int64_t> trips) {
  InFlightDiagnostic error = emitScheduleError(kernel)
                             << "the roles deadlock on work items of " << trips
                             << " trips";
  for (Runner &runner : runners) {
    if (runner.next == runner.events.size() || runner.block > 0)
      continue;
    const Event &event = runner.events[runner.next];
    auto [channel, message, releaser, block] =
        *llvm::find_if(getAwaited(runner), [&](Signal signal) {
          return !signals.contains(signal);
        });
    Diagnostic &note = error.attachNote(event.op->getLoc());
    note << "role '" << runner.role.getName() << "' waits for ";
    if (releaser)
      note << "role '" << cast<RoleOp>(releaser).getName() << "' to release ";
    note << "message " << message << " of '"
         << cast<ChannelOp>(channel).getName() << "'";
  }
  return error;
}

LogicalResult Execution::run(KernelOp kernel, ArrayRef<int64_t> trips) {
  // Further blocks would only repeat what a second one does.
  blocks = std::min<int64_t>(kernel.getClusterSize(), 2);
  for (ChannelOp channel : kernel.getBody()->getOps<ChannelOp>())
    readers[channel] = channel.getReaders();
  for (RoleOp role : kernel.getBody()->getOps<RoleOp>()) {
    FailureOr<SmallVector<Event, 0>> events = listEvents(role, trips);
    if (failed(events))
      return failure();
    for (int64_t block : llvm::seq(blocks))
      runners.push_back({role, block, *events});
  }

  auto isDone = [](const Runner &r) { return r.next == r.events.size(); };
  for (bool moved = true; std::exchange(moved, false);)
    for (Runner &runner : runners)
      for (; !isDone(runner) && step(runner); ++runner.next)
        moved = true;
  return llvm::all_of(runners, isDone) ? success()
                                       : reportDeadlock(kernel, trips);
}

FailureOr<Traces> Traces::record(KernelOp kernel) {
  int64_t depth = 1;
  for (ChannelOp channel : kernel.getBody()->getOps<ChannelOp>())
    depth = std::max(depth, channel.getDepth());
  Traces result;
  for (int64_t trips = 1; trips <= 2 * depth + 2; ++trips) {
    Execution execution;
    if (failed(execution.run(kernel, {trips, 1, trips})))
      return failure();
    result.traces.push_back(std::move(execution.accesses));
  }
  return result;
}

namespace {

struct PlacedAccess {
  const Access *access;
  size_t index;
  int64_t begin, end;
};

} // namespace

/// Whether two accesses at the same offsets touch the same block's memory.
static bool meet(const Access &a, const Access &b) {
  if (a.block == b.block)
    return true;
  bool areShares = a.isShared && b.isShared && a.subject == b.subject &&
                   a.message == b.message;
  return (a.isShared || b.isShared) && !areShares;
}

static std::optional<Hazard> findHazardOf(const PlacedAccess &placed,
                                          ArrayRef<PlacedAccess> earlier) {
  const Access *access = placed.access, *overwriter = nullptr;
  bool isWritten = access->isWrite;
  for (const auto &[other, index, begin, end] : llvm::reverse(earlier)) {
    if (end <= placed.begin || placed.end <= begin ||
        !(access->isWrite || other->isWrite) || !meet(*access, *other))
      continue;
    if (index >= access->after.size() || !access->after[index])
      return Hazard{Hazard::Race, access, other};
    if (isWritten)
      continue;
    isWritten =
        other->subject == access->subject && other->message == access->message;
    if (!isWritten && !overwriter)
      overwriter = other;
  }
  if (!isWritten)
    return Hazard{Hazard::Unwritten, access, nullptr};
  if (overwriter)
    return Hazard{Hazard::Overwritten, access, overwriter};
  return std::nullopt;
}

std::optional<Hazard>
Traces::findHazard(const DenseMap<Operation *, int64_t> &offsets) const {
  for (const std::vector<Access> &trace : traces) {
    SmallVector<PlacedAccess, 0> earlier;
    for (auto [index, access] : llvm::enumerate(trace)) {
      auto offset = offsets.find(access.subject);
      if (offset == offsets.end())
        continue;
      RingType ring = cast<RingOp>(access.subject).getType();
      int64_t begin = offset->second + access.message % ring.getDepth() *
                                           ring.getSlot().getBytes();
      PlacedAccess placed{&access, index, begin, begin + access.bytes};
      if (std::optional<Hazard> hazard = findHazardOf(placed, earlier))
        return hazard;
      earlier.push_back(placed);
    }
  }
  return std::nullopt;
}

static void describe(Diagnostic &diagnostic, const Access &access) {
  diagnostic << "role '" << access.op->getParentOfType<RoleOp>().getName()
             << (access.isWrite ? "' writes" : "' reads") << " message "
             << access.message << " of '"
             << cast<RingOp>(access.subject).getName() << "'";
}

LogicalResult Hazard::report() const {
  InFlightDiagnostic error = emitScheduleError(access->op);
  describe(*error.getUnderlyingDiagnostic(), *access);
  error << (kind == Race          ? " in a race with another access"
            : kind == Overwritten ? " after it is overwritten"
                                  : " before it is written");
  if (other)
    describe(error.attachNote(other->op->getLoc()), *other);
  return error;
}

} // namespace mlac
