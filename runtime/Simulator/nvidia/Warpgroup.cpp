#include "runtime/Simulator/nvidia/Warpgroup.h"

namespace mlac::sim::nvidia {

Warpgroup::Warpgroup(const Thread &member)
    : index(member.getIndex() / kGroupThreads) {
  Block &block = member.getBlock();
  if ((index + 1) * kGroupThreads >
      static_cast<unsigned>(block.getLaunch().threads))
    violate("needs a whole warpgroup, but the block has ",
            block.getLaunch().threads, " threads");
  warps = block.getWarps().subspan(std::size_t{index} * kWarpsPerGroup,
                                   kWarpsPerGroup);
  threads = {warps.front().lanes.data(), kGroupThreads};
}

bool WarpgroupMeetings::Meeting::arrive(Thread &thread) {
  thread.getWarp().requireEveryLane();
  if (arrived && site != &thread.getSite())
    violate("the warpgroup has diverged: another of its warps is at ", *site);
  site = &thread.getSite();
  arrived = (arrived + 1) % kWarpsPerGroup;
  if (arrived == 0)
    return true;
  thread.sleep(queue, [] { return "the other warps of its warpgroup"; });
  return false;
}

} // namespace mlac::sim::nvidia
