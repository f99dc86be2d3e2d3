#include "runtime/Simulator/nvidia/tcgen05/Ordering.h"

namespace mlac::sim::nvidia::tcgen05 {
namespace {

using Kind = Operation::Kind;

constexpr const char *kNoBarrier = "no barrier orders this after";
constexpr const char *kNoFenceAfter =
    "no fence::after_thread_sync orders this after";

/// Whether the tensor core keeps the two in order with no wait between. It does
/// unless the first writes an accumulator, which only its own chain may go on
/// with. Of the other pairs the ISA promises only a copy before a product, but
/// NVIDIA's own kernels replace operands that an earlier product reads.
bool arePipelined(const Operation &earlier, AccessKind earlierKind,
                  const Operation &later) {
  if (!earlier.issuer || !later.issuer)
    return false;
  if (earlier.kind == Kind::Product && earlierKind == AccessKind::Write)
    return later.kind == Kind::Product && later.chain == earlier.chain;
  return true;
}

/// Whether whatever is ordered after the later of two reads is after both.
bool supersedes(const Operation &later, const Operation &earlier) {
  return later.issuer == earlier.issuer &&
         &later.thread->getWarp() == &earlier.thread->getWarp();
}

} // namespace

Ordering::Ordering(Block &block)
    : block(block), cells(std::size_t{kBands} * kColumns),
      acquired(block.getLaunch().threads) {}

/// A chip with tensor memory has no wgmma, so the cluster's blocks share out
/// the warpgroups' matrix agents.
Issuer &Ordering::getIssuer(const Thread &thread) {
  auto found = std::ranges::find(issuers, &thread, &Issuer::thread);
  if (found != issuers.end())
    return *found;
  unsigned limit =
      (kMaxAgents - kMaxClusterWarps) / block.getImage().clusterSize;
  if (issuers.size() == limit)
    violate("the simulator has no model of more than ", limit,
            " threads of a block that issue tcgen05.mma or tcgen05.cp");
  unsigned agent = kMaxClusterWarps + block.getRank() * limit + issuers.size();
  block.getShared().nameAgent(agent, concat("thread ", thread.getIndex(),
                                            " of block ", block.getIndex()));
  return issuers.emplace_back(Issuer{&thread, agent});
}

Operation &Ordering::start(const Thread &thread, Kind kind) {
  const Warp &warp = thread.getWarp();
  Operation &operation = operations.emplace_back(
      Operation{kind, &thread.getSite(), &thread, warp.now()});
  switch (kind) {
  case Kind::Allocate:
  case Kind::Free:
    // These are synchronous, so they need no fence.
    visible = warp.clock.ordered;
    break;
  case Kind::Load:
  case Kind::Store:
    visible = acquired[thread.getIndex()];
    for (const Thread &lane : warp.lanes)
      std::ranges::transform(visible, acquired[lane.getIndex()],
                             visible.begin(), std::ranges::min);
    warps[warp.index].unawaited.push_back(&operation);
    break;
  case Kind::Copy:
  case Kind::Product:
    visible = acquired[thread.getIndex()];
    operation.issuer = &getIssuer(thread);
    operation.number =
        ++operation.issuer->completes.ordered[operation.issuer->agent];
    warps[warp.index].unfenced.push_back(&operation);
  }
  return operation;
}

/// Between threads, the order is: fence, barrier, fence.
const char *Ordering::findProblemInHandOver(const Operation &earlier,
                                            const Operation &later) const {
  unsigned agent = earlier.thread->getWarp().agent;
  if (!earlier.fenced ||
      *earlier.fenced > later.thread->getWarp().clock.ordered[agent])
    return "no fence::before_thread_sync follows";
  return *earlier.fenced > visible[agent] ? kNoFenceAfter : nullptr;
}

const char *Ordering::findProblem(const Operation &earlier,
                                  AccessKind earlierKind,
                                  const Operation &later) const {
  const Warp &first = earlier.thread->getWarp(),
             &second = later.thread->getWarp();
  if (earlier.kind == Kind::Free)
    return nullptr;
  if (earlier.issued > second.clock.ordered[first.agent])
    return kNoBarrier;
  if (earlier.kind == Kind::Allocate)
    return nullptr;

  if (!earlier.issuer) {
    if (!earlier.isAwaited)
      return "no tcgen05.wait has completed";
    return &first == &second ? nullptr : findProblemInHandOver(earlier, later);
  }

  unsigned agent = earlier.issuer->agent;
  if (earlier.number <= visible[agent])
    return nullptr;
  if (arePipelined(earlier, earlierKind, later) &&
      earlier.issuer == later.issuer)
    return nullptr;
  if (earlier.number <= second.clock.ordered[agent])
    return kNoFenceAfter;
  return arePipelined(earlier, earlierKind, later)
             ? findProblemInHandOver(earlier, later)
             : "no wait for a commit orders this after";
}

void Ordering::touch(const Operation &operation, AccessKind kind,
                     Region region) {
  auto follow = [&](const Operation &earlier, AccessKind earlierKind,
                    unsigned band, unsigned column) {
    if (&earlier == &operation)
      violate("overlaps itself at column ", column, " of tensor memory");
    if (const char *problem = findProblem(earlier, earlierKind, operation))
      violate("race at lane ", band * kBandLanes, ", column ", column,
              " of tensor memory: ", problem, " ", *earlier.site, " by warp ",
              earlier.thread->getWarp().index);
    // What follows another thread's work in the pipeline also ends after it.
    if (earlier.issuer && operation.issuer) {
      Time &known = operation.issuer->completes.ordered[earlier.issuer->agent];
      known = std::max(known, earlier.number);
    }
  };

  for (unsigned bands = region.bands; bands; bands &= bands - 1) {
    unsigned band = std::countr_zero(bands);
    for (unsigned offset = 0; offset < region.columns; ++offset) {
      unsigned column = region.firstColumn + offset;
      Cell &cell = cells[band * kColumns + column];
      if (cell.writer)
        follow(*cell.writer, AccessKind::Write, band, column);
      if (kind == AccessKind::Read) {
        std::erase_if(cell.readers, [&](const Operation *reader) {
          return supersedes(operation, *reader);
        });
        cell.readers.push_back(&operation);
        continue;
      }
      for (const Operation *reader : cell.readers)
        follow(*reader, AccessKind::Read, band, column);
      cell.readers.clear();
      cell.writer = &operation;
    }
  }
}

void Ordering::wait(const Warp &warp, Kind kind) {
  PerWarp &state = warps[warp.index];
  for (Operation *operation : state.unawaited)
    if (operation->kind == kind) {
      operation->isAwaited = true;
      state.unfenced.push_back(operation);
    }
  std::erase_if(state.unawaited, std::mem_fn(&Operation::isAwaited));
}

void Ordering::fenceBeforeSync(const Warp &warp) {
  for (Operation *operation : warps[warp.index].unfenced)
    operation->fenced = warp.now();
  warps[warp.index].unfenced.clear();
}

void Ordering::fenceAfterSync(const Thread &thread) {
  acquired[thread.getIndex()] = thread.getWarp().clock.ordered;
}

Clock Ordering::getCommitted(const Thread &thread) const {
  auto found = std::ranges::find(issuers, &thread, &Issuer::thread);
  return found == issuers.end() ? Clock() : found->completes;
}

} // namespace mlac::sim::nvidia::tcgen05
