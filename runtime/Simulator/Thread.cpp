#include "runtime/Simulator/Thread.h"

#include "runtime/Simulator/Block.h"

namespace mlac::sim {

void Warp::requireEveryLane() const {
  auto first = static_cast<unsigned>(std::countr_one(alive));
  if (first < lanes.front().getBlock().getImage().warpSize)
    violate("needs the whole warp, but lane ", first, " is not running");
}

void WaitQueue::wakeAll() {
  for (Thread *thread : sleepers)
    thread->getWarp().runnable |= thread->getLaneBit();
  sleepers.clear();
}

/// Lanes must reach the very same instruction if it is aligned, as every mma
/// and every tcgen05 of a whole warp is; otherwise any with the same name will
/// do.
bool Thread::isMeetingWith(const Thread &other) const {
  if (meetingMask != other.meetingMask)
    return false;
  if (site == other.site)
    return true;
  std::string_view name = site->instruction;
  return name == other.site->instruction &&
         name.find(".aligned") == std::string_view::npos &&
         !name.starts_with("llvm.nvvm.mma.") &&
         !name.starts_with("llvm.nvvm.tcgen05.");
}

LaneMask Thread::gather(LaneMask mask) {
  if (!(mask & getLaneBit()))
    violate("the member mask leaves out lane ", lane, ", which executes it");
  meetingMask = mask;
  warp->meeting |= getLaneBit();

  // A lane's exit wakes the others, since it may have been the one they lacked.
  while (warp->meeting & getLaneBit()) {
    LaneMask expected = mask & warp->alive;
    bool complete = (warp->meeting & expected) == expected;
    if (complete)
      warp->forEachLane(expected, [&](const Thread &other) {
        complete = complete && isMeetingWith(other);
      });
    if (complete) {
      warp->meeting &= ~expected;
      warp->runnable &= ~expected;
      return expected;
    }
    suspend();
  }
  return 0;
}

LaneMask Thread::gatherEarliest() {
  for (warp->meeting |= getLaneBit(); warp->meeting & getLaneBit(); suspend()) {
    if (warp->meeting != warp->alive)
      continue;
    const Site *earliest = site;
    LaneMask active = 0;
    warp->forEachLane(kAllLanes, [&](const Thread &other) {
      if (other.site < earliest) {
        earliest = other.site;
        active = 0;
      }
      if (other.site == earliest)
        active |= other.getLaneBit();
    });
    if (earliest == site) {
      warp->meeting &= ~active;
      warp->runnable = 0;
      return active;
    }
    warp->runnable = std::bit_floor(active);
  }
  return 0;
}

void Thread::yield() {
  warp->runnable |= getLaneBit();
  fiber.switchTo(block->scheduler);
}

void Thread::dismiss(LaneMask met) { warp->runnable |= met & ~getLaneBit(); }

void Thread::suspend() { block->switchFrom(*this); }

} // namespace mlac::sim
