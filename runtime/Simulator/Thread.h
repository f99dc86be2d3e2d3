// Threads and warps, as a model sees them.

#ifndef MLAC_RUNTIME_SIMULATOR_THREAD_H
#define MLAC_RUNTIME_SIMULATOR_THREAD_H

#include "runtime/Simulator/Clock.h"
#include "runtime/Simulator/Fiber.h"
#include "runtime/Simulator/SharedMemory.h"
#include "runtime/Simulator/Violation.h"

#include <bit>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace mlac::sim {

class Block;

/// One bit for each lane of a warp.
using LaneMask = std::uint64_t;
inline constexpr LaneMask kAllLanes = ~LaneMask{0};

/// A run of a frame's slots.
class Operands {
public:
  Operands() = default;
  Operands(Slot *first, std::size_t count) : slots(first, count) {}

  std::size_t size() const { return slots.size(); }

  template <typename T = std::uint32_t>
  T get(std::size_t index) const {
    T value;
    std::memcpy(&value, &at(index), sizeof(T));
    return value;
  }

  /// Element `index` of the vector that starts at slot `first`. `bits` is a
  /// power of two, up to 32.
  std::uint32_t getElement(std::size_t first, unsigned index,
                           unsigned bits) const {
    unsigned start = index * bits;
    return at(first + start / 64) >> start % 64 & ((Slot{1} << bits) - 1);
  }

  template <typename T>
  void set(std::size_t index, T value) const {
    Slot slot = 0;
    std::memcpy(&slot, &value, sizeof(T));
    at(index) = slot;
  }

  /// Sets element `index` of the vector of words that starts at slot `first`.
  void setWord(std::size_t first, unsigned index, std::uint32_t word) const {
    Slot &slot = at(first + index / 2);
    unsigned shift = index % 2 * 32;
    slot = (slot & ~(Slot{UINT32_MAX} << shift)) | Slot{word} << shift;
  }

private:
  Slot &at(std::size_t index) const {
    if (index >= slots.size())
      violate("too few operands");
    return slots[index];
  }

  std::span<Slot> slots;
};

struct Warp {
  /// Hands what the warp has done so far to whoever later joins `carrier`.
  void release(Clock &carrier) {
    carrier.join(clock);
    tick();
  }
  /// Sets what the warp does next apart from what it has done.
  void tick() { ++clock.ordered[agent]; }
  Time now() const { return clock.ordered[agent]; }

  /// Calls `visit` on each thread of `mask` that has not exited.
  template <typename Visit>
  void forEachLane(LaneMask mask, Visit visit);

  /// For instructions that take operands from every lane.
  void requireEveryLane() const;

  /// Its number in the block, and in clocks.
  unsigned index = 0, agent = 0;
  std::span<Thread> lanes;
  Clock clock;
  LaneMask alive = 0;
  LaneMask runnable = 0;
  /// Lanes that wait in Thread::meet or Thread::converge for others.
  LaneMask meeting = 0;
};

/// Threads that sleep until something changes.
class WaitQueue {
public:
  bool empty() const { return sleepers.empty(); }
  void wakeAll();

private:
  friend class Thread;
  std::vector<Thread *> sleepers;
};

class Thread {
public:
  /// Completes "... waits for", in the report of a deadlock.
  using Reason = std::function<std::string()>;

  Block &getBlock() const { return *block; }
  Warp &getWarp() const { return *warp; }
  unsigned getIndex() const { return index; }
  unsigned getLane() const { return lane; }
  LaneMask getLaneBit() const { return LaneMask{1} << lane; }

  /// The instruction that the thread is at.
  const Site &getSite() const { return *site; }
  Operands getTied() const { return {frame, site->tiedCount}; }
  Operands getOperands() const {
    return {frame + site->tiedCount, site->operandCount};
  }

  Accessor getAccessor() const {
    return {site, warp->agent, warp->now(), &warp->clock};
  }

  /// Lets other threads run until `queue` is woken.
  template <typename Describe>
  void sleep(WaitQueue &queue, Describe describe) {
    queue.sleepers.push_back(this);
    reason = describe;
    suspend();
    reason = nullptr;
  }

  /// Waits until the living lanes of `mask` have reached the same instruction.
  /// The last to arrive calls `act` for all of them, and may sleep in it.
  template <typename Act>
  void meet(LaneMask mask, Act act) {
    if (LaneMask met = gather(mask)) {
      act();
      dismiss(met);
    }
  }

  /// For lanes that run in step. Waits until every living lane has stopped and
  /// none is at an earlier site. One of those at this site then calls
  /// `act(their mask)`, and may sleep in it.
  template <typename Act>
  void converge(Act act) {
    if (LaneMask active = gatherEarliest()) {
      act(active);
      dismiss(active);
    }
  }

  /// Ends the warp's turn, which it gets back unless a higher one can run.
  void yield();

private:
  friend class Block;
  friend class GlobalOrder;

  /// Return the lanes that met to the one that must act, and 0 to the rest.
  LaneMask gather(LaneMask mask);
  LaneMask gatherEarliest();
  void dismiss(LaneMask met);
  bool isMeetingWith(const Thread &other) const;
  void suspend();

  Block *block = nullptr;
  Warp *warp = nullptr;
  unsigned index = 0;
  unsigned lane = 0;
  const Site *site = nullptr;
  Slot *frame = nullptr;
  LaneMask meetingMask = 0;
  /// The number of its next release fence for the whole device.
  Time nextRelease = 1;
  Fiber fiber;
  Reason reason;
};

template <typename Visit>
void Warp::forEachLane(LaneMask mask, Visit visit) {
  for (mask &= alive; mask; mask &= mask - 1)
    visit(lanes[std::countr_zero(mask)]);
}

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_THREAD_H
