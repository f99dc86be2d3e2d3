#include "runtime/Simulator/nvidia/MBarrier.h"

#include <utility>

namespace mlac::sim::nvidia {

void MBarrier::countDown(std::uint32_t count) {
  pending -= count;
  if (pending || pendingBytes)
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

void MBarrier::arriveLater(Warp &warp, std::function<void()> finish,
                           const Clock &completes) {
  late.push_back({completes, std::move(finish)});
  warp.release(late.back().clock);
}

void MBarrier::trackStore(const Thread &thread, std::uint32_t target,
                          std::uint32_t size) {
  stores.push_back({&thread.getSite(), target, size, thread.getWarp().now()});
  orderAfter(thread.getWarp());
}

void MBarrier::trackCopy(const Thread &thread, std::uint32_t target,
                         std::uint32_t size) {
  stores.push_back({&thread.getSite(), target, size});
}

void MBarrier::finishLateWork(SharedMemory &shared) {
  for (std::uint64_t first = phase; phase == first && pending && !late.empty();
       late.pop_front()) {
    late.front().finish();
    gathered.join(late.front().clock);
    countDown(1);
  }
  if (pending)
    return;
  // All of them, since on the chip any might count towards this phase.
  for (const Store &store : std::exchange(stores, {})) {
    shared.landCopy(store.address, store.time);
    pendingBytes -= store.size;
  }
  gathered.join(storing);
  countDown(0);
}

bool MBarrier::test(Warp &warp, std::uint32_t parity) const {
  if (phase % 2 == parity)
    return false;
  warp.clock.join(completed);
  return true;
}

void MBarrier::sleepUntilNextPhase(Thread &thread) {
  thread.sleep(queue, [this] {
    std::string lack = concat("lacks ", pending, " of ", expected, " arrivals");
    if (!pending)
      lack = pendingBytes > 0
                 ? concat("lacks ", pendingBytes, " bytes")
                 : concat("has ", -pendingBytes, " bytes too many");
    return concat("phase ", phase, " of the mbarrier at offset ",
                  address - kSharedBase, ", which ", lack);
  });
}

} // namespace mlac::sim::nvidia
