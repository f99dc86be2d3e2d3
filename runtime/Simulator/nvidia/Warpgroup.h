// Four consecutive warps that execute an instruction together.

#ifndef MLAC_RUNTIME_SIMULATOR_NVIDIA_WARPGROUP_H
#define MLAC_RUNTIME_SIMULATOR_NVIDIA_WARPGROUP_H

#include "runtime/Simulator/Block.h"

namespace mlac::sim::nvidia {

inline constexpr unsigned kWarpSize = 32;
inline constexpr unsigned kGroupThreads = kWarpSize * kWarpsPerGroup;
inline constexpr unsigned kMaxGroups = kMaxWarps / kWarpsPerGroup;

struct Warpgroup {
  explicit Warpgroup(const Thread &member);

  unsigned index;
  std::span<Warp> warps;
  std::span<Thread> threads;
};

/// Meetings of whole warpgroups. They order no memory access.
class WarpgroupMeetings : public Unit {
public:
  explicit WarpgroupMeetings(Block &) {}

  /// As Thread::meet, with `act` taking the Warpgroup.
  template <typename Act>
  static void meet(Thread &thread, Act act) {
    thread.meet(kAllLanes, [&] {
      Warpgroup group(thread);
      Meeting &meeting =
          thread.getBlock().getUnit<WarpgroupMeetings>().meetings[group.index];
      if (meeting.arrive(thread)) {
        act(group);
        meeting.queue.wakeAll();
      }
    });
  }

private:
  struct Meeting {
    /// Returns true to the last warp at once, and false to the rest when woken.
    bool arrive(Thread &thread);

    const Site *site = nullptr;
    unsigned arrived = 0;
    WaitQueue queue;
  };

  std::array<Meeting, kMaxGroups> meetings;
};

} // namespace mlac::sim::nvidia

#endif // MLAC_RUNTIME_SIMULATOR_NVIDIA_WARPGROUP_H
