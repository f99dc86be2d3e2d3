#include "runtime/Simulator/nvidia/MBarriers.h"

#include "runtime/Simulator/nvidia/RemoteMemory.h"

#include <utility>

namespace mlac::sim::nvidia {
namespace {

/// An mbarrier's bytes are opaque, so they hold a mark that a stray store
/// spoils.
constexpr std::uint64_t kMark = 0x7fff'b0a7'7fff'b0a7;
constexpr std::uint32_t kMaxCount = (1U << 20) - 1;

std::byte *accessMark(Block &block, const Accessor &accessor, AccessKind kind,
                      std::uint32_t address) {
  return block.getShared().access(accessor, kind, address, sizeof(kMark),
                                  sizeof(kMark));
}

} // namespace

MBarriers::MBarriers(Block &block)
    : block(block), failed(block.getLaunch().threads) {}

void MBarriers::initialize(Thread &thread, std::uint32_t address,
                           std::uint32_t count) {
  if (count < 1 || count > kMaxCount)
    violate("an mbarrier counts 1 to ", kMaxCount, " arrivals, not ", count);
  std::memcpy(
      accessMark(block, thread.getAccessor(), AccessKind::Write, address),
      &kMark, sizeof(kMark));
  barriers.insert_or_assign(address, Entry{MBarrier(address, count), &thread,
                                           thread.getWarp().now()});
}

void MBarriers::fenceInitializations(const Thread &thread) {
  for (auto &[address, entry] : barriers)
    if (entry.initializer == &thread && !entry.fenced)
      entry.fenced = thread.getWarp().now();
}

MBarrier &MBarriers::find(Thread &thread, std::uint32_t address) {
  Accessor accessor = thread.getAccessor();
  auto found = barriers.find(address);

  // A fence orders the initialisation, and no other store, before whoever
  // knows that it is past.
  std::optional<Clock> informed;
  if (found != barriers.end()) {
    const Entry &entry = found->second;
    unsigned agent = entry.initializer->getWarp().agent;
    if (accessor.clock->ordered[agent] < entry.initialized && entry.fenced &&
        accessor.clock->hasPassed(agent, *entry.fenced)) {
      informed.emplace(*accessor.clock).ordered[agent] = entry.initialized;
      accessor.clock = &*informed;
    }
  }
  const std::byte *mark =
      accessMark(block, accessor, AccessKind::Read, address);
  if (found == barriers.end() || std::memcmp(mark, &kMark, sizeof(kMark)) != 0)
    violate("offset ", address - kSharedBase,
            " of shared memory holds no initialised mbarrier");
  if (&thread.getBlock() != &block)
    visits[accessor.agent] = {&thread, accessor.site, accessor.time};
  return found->second.barrier;
}

bool MBarriers::tryWait(Thread &thread, std::uint32_t address,
                        std::uint32_t parity) {
  if (parity > 1)
    violate("a phase parity is 0 or 1, not ", parity);
  MBarrier &barrier = find(thread, address);
  const Site *&lastFailure = failed[thread.getIndex()];
  while (!barrier.test(thread.getWarp(), parity)) {
    if (std::exchange(lastFailure, &thread.getSite()) != &thread.getSite())
      return false;
    barrier.sleepUntilNextPhase(thread);
  }
  lastFailure = nullptr;
  return true;
}

bool MBarriers::makeProgress() {
  std::vector<MBarrier *> needed;
  for (auto &[address, entry] : barriers)
    if (entry.barrier.isAwaited() && entry.barrier.hasLateWork())
      needed.push_back(&entry.barrier);
  if (needed.empty())
    return false;
  needed[block.choose(needed.size())]->finishLateWork(block.getShared());
  return true;
}

/// Like a race, a visit that could have come too late is a fault in any order.
void MBarriers::checkExit() {
  for (const auto &[address, entry] : barriers)
    if (const Site *store = entry.barrier.getStoreInFlight())
      violate("no wait has completed ", *store);
  for (const auto &[agent, visit] : visits)
    if (std::ranges::none_of(block.getWarps(), [&](const Warp &warp) {
          return warp.clock.hasPassed(agent, visit.time);
        }))
      violate("no barrier orders its exit after ", *visit.site, " by thread ",
              visit.thread->getIndex(), " of block ",
              visit.thread->getBlock().getIndex());
}

namespace {

/// Operands: address, count.
void initialize(Thread &thread, Operands operands) {
  thread.getBlock().getUnit<MBarriers>().initialize(thread, operands.get(0),
                                                    operands.get(1));
}

void fenceInitializations(Thread &thread, Operands) {
  thread.getBlock().getUnit<MBarriers>().fenceInitializations(thread);
}

/// Qualifiers: whether it expects bytes, and whether it may reach another
/// block. Operands: the state before, address, and the bytes or optionally a
/// count.
Behavior decodeArrive(const Qualifiers &qualifiers) {
  bool expects = !qualifiers[0].empty();
  bool reaches = qualifiers[1].ends_with("cluster");
  return [=](Thread &thread, Operands operands) {
    auto [block, address] =
        reaches ? resolve(thread, operands.get(1))
                : ClusterAddress{thread.getBlock(), operands.get(1)};
    MBarrier &barrier = block.getUnit<MBarriers>().find(thread, address);
    operands.set(0, barrier.getPhase());
    if (expects && operands.get(2) > kMaxCount)
      violate("an mbarrier expects at most ", kMaxCount, " bytes, not ",
              operands.get(2));
    if (expects)
      barrier.expectBytes(operands.get(2));
    barrier.arrive(thread.getWarp(),
                   !expects && operands.size() > 2 ? operands.get(2) : 1);
  };
}

/// Operands: address, bytes.
void expectBytes(Thread &thread, Operands operands) {
  thread.getBlock()
      .getUnit<MBarriers>()
      .find(thread, operands.get(0))
      .expectBytes(operands.get(1));
}

/// Operands: result, address, parity, and optionally a time limit.
void tryWait(Thread &thread, Operands operands) {
  operands.set(0, thread.getBlock().getUnit<MBarriers>().tryWait(
                      thread, operands.get(1), operands.get(2)));
}

} // namespace

Models getMBarrierModels() {
  return {
      {"llvm.nvvm.mbarrier.init.shared|mbarrier.init.shared(?:::cta)?.b64",
       always(initialize)},
      {"(?:llvm.nvvm.)?fence.mbarrier_init.release.cluster",
       always(fenceInitializations), kFromSm90},
      {"llvm.nvvm.mbarrier.arrive().(shared)", decodeArrive},
      {"mbarrier.arrive()(?:.release.cta)?.(shared|shared::cta).b64",
       decodeArrive},
      {"llvm.nvvm.mbarrier.arrive(.expect.tx)?.scope.cta.space.(cta)",
       decodeArrive, kFromSm90},
      {"mbarrier.arrive(.expect_tx)?(?:.release.(?:cta|cluster))?.(shared|"
       "shared::cta|shared::cluster).b64",
       decodeArrive, kFromSm90},
      {"llvm.nvvm.mbarrier.expect.tx.scope.cta.space.cta", always(expectBytes),
       kFromSm90},
      // It differs from try_wait only in that the chip never suspends it.
      {"llvm.nvvm.mbarrier.test.wait.parity.scope.cta.space.cta",
       always(tryWait)},
      {"mbarrier.test_wait.parity(?:.acquire.cta)?.shared(?:::cta)?.b64",
       always(tryWait)},
      {"llvm.nvvm.mbarrier.try.wait.parity(?:.tl)?.scope.cta.space.cta",
       always(tryWait), kFromSm90},
      {"mbarrier.try_wait.parity(?:.acquire.(?:cta|cluster))?.shared(?:::cta)?."
       "b64",
       always(tryWait), kFromSm90},
  };
}

} // namespace mlac::sim::nvidia
