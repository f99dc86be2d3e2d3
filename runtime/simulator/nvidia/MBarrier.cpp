#include "runtime/simulator/nvidia/MBarrier.h"

#include <utility>

namespace mlac::sim::nvidia {

void MBarrier::countDown(std::uint32_t count) {
  pending -= count;
  if (pending)
    return;
  pending = expected;
  ++phase;
  completed = gathered;
  queue.wakeAll();
}

void MBarrier::arrive(Warp &warp, std::uint32_t count) {
  if (count < 1 || count > pending)
    violate("arrives ", count, " times at an mbarrier that lacks ", pending);
  warp.release(gathered);
  countDown(count);
}

void MBarrier::arriveLater(Warp &warp, std::function<void()> finish) {
  late.push_back({.finish = std::move(finish)});
  warp.release(late.back().clock);
}

void MBarrier::makeLateArrivals() {
  for (std::uint64_t first = phase; phase == first && !late.empty();
       late.pop_front()) {
    late.front().finish();
    gathered.join(late.front().clock);
    countDown(1);
  }
}

bool MBarrier::test(Warp &warp, std::uint32_t parity) const {
  if (phase % 2 == parity)
    return false;
  warp.clock.join(completed);
  return true;
}

void MBarrier::sleepUntilNextPhase(Thread &thread) {
  thread.sleep(queue, [this] {
    return concat("phase ", phase, " of the mbarrier at offset ",
                  address - kSharedBase, ", which lacks ", pending, " of ",
                  expected, " arrivals");
  });
}

namespace {

/// An mbarrier's bytes are opaque, so they hold a mark that a stray store
/// spoils.
constexpr std::uint64_t kMark = 0x7fff'b0a7'7fff'b0a7;
constexpr std::uint32_t kMaxCount = (1U << 20) - 1;

std::byte *accessMark(Thread &thread, AccessKind kind, std::uint32_t address) {
  return thread.getBlock().getShared().access(
      thread.getAccessor(), kind, address, sizeof(kMark), sizeof(kMark));
}

} // namespace

MBarriers::MBarriers(Block &block)
    : block(block), failed(block.getLaunch().threads) {}

void MBarriers::initialize(Thread &thread, std::uint32_t address,
                           std::uint32_t count) {
  if (count < 1 || count > kMaxCount)
    violate("an mbarrier counts 1 to ", kMaxCount, " arrivals, not ", count);
  std::memcpy(accessMark(thread, AccessKind::Write, address), &kMark,
              sizeof(kMark));
  barriers.insert_or_assign(address, MBarrier(address, count));
}

MBarrier &MBarriers::find(Thread &thread, std::uint32_t address) {
  const std::byte *mark = accessMark(thread, AccessKind::Read, address);
  auto found = barriers.find(address);
  if (found == barriers.end() || std::memcmp(mark, &kMark, sizeof(kMark)) != 0)
    violate("offset ", address - kSharedBase,
            " of shared memory holds no initialised mbarrier");
  return found->second;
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
  for (auto &[address, barrier] : barriers)
    if (barrier.isAwaited() && barrier.hasLateArrivals())
      needed.push_back(&barrier);
  if (needed.empty())
    return false;
  needed[block.choose(needed.size())]->makeLateArrivals();
  return true;
}

namespace {

/// Operands: address, count.
void initialize(Thread &thread, Operands operands) {
  thread.getBlock().getUnit<MBarriers>().initialize(thread, operands.get(0),
                                                    operands.get(1));
}

/// Operands: the state before, address, and optionally a count.
void arrive(Thread &thread, Operands operands) {
  MBarrier &barrier =
      thread.getBlock().getUnit<MBarriers>().find(thread, operands.get(1));
  operands.set(0, barrier.getPhase());
  barrier.arrive(thread.getWarp(), operands.size() > 2 ? operands.get(2) : 1);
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
      {"llvm.nvvm.mbarrier.arrive.shared", always(arrive)},
      {"llvm.nvvm.mbarrier.arrive.scope.cta.space.cta", always(arrive),
       kFromSm90},
      {"mbarrier.arrive(?:.release.cta)?.shared(?:::cta)?.b64", always(arrive)},
      // It differs from try_wait only in that the chip never suspends it.
      {"llvm.nvvm.mbarrier.test.wait.parity.scope.cta.space.cta",
       always(tryWait)},
      {"mbarrier.test_wait.parity(?:.acquire.cta)?.shared(?:::cta)?.b64",
       always(tryWait)},
      {"llvm.nvvm.mbarrier.try.wait.parity(?:.tl)?.scope.cta.space.cta",
       always(tryWait), kFromSm90},
      {"mbarrier.try_wait.parity(?:.acquire.cta)?.shared(?:::cta)?.b64",
       always(tryWait), kFromSm90},
  };
}

} // namespace mlac::sim::nvidia
