// mapa and st.async.

#include "runtime/Simulator/nvidia/RemoteMemory.h"

#include "runtime/Simulator/nvidia/MBarriers.h"

namespace mlac::sim::nvidia {

/// The bits from here up hold a rank plus one, or 0 for the thread's own block.
/// A mapped address is thus out of bounds for an ordinary access.
constexpr unsigned kRankShift = 24;
constexpr std::uint32_t kLocalBits = (1U << kRankShift) - 1;

Block &getPeer(const Thread &thread, std::uint32_t rank) {
  std::deque<Block> &cluster = thread.getBlock().getCluster();
  if (rank >= cluster.size())
    violate("rank ", rank, " is outside the cluster, which has ",
            cluster.size(), " blocks");
  return cluster[rank];
}

ClusterAddress resolve(const Thread &thread, std::uint32_t address) {
  std::uint32_t window = address >> kRankShift;
  Block &block = window ? getPeer(thread, window - 1) : thread.getBlock();
  if (block.hasExited())
    violate("touches block ", block.getIndex(), ", which has exited");
  return {block, address & kLocalBits};
}

/// Operands: result, address, rank.
static void mapAddress(Thread &thread, Operands operands) {
  unsigned rank = getPeer(thread, operands.get(2)).getRank();
  operands.set(0, (rank + 1) << kRankShift | (operands.get(1) & kLocalBits));
}

/// Operands: address, words, mbarrier.
static Behavior decodeStore(const Qualifiers &qualifiers) {
  std::uint32_t count = qualifiers[0].empty() ? 1 : std::stoul(qualifiers[0]);
  return [=](Thread &thread, Operands operands) {
    auto [block, address] = resolve(thread, operands.get(0));
    ClusterAddress barrier = resolve(thread, operands.get(count + 1));
    if (&barrier.block != &block)
      violate("stores to block ", block.getIndex(),
              ", but its mbarrier is in block ", barrier.block.getIndex());
    MBarrier &tracker =
        block.getUnit<MBarriers>().find(thread, barrier.address);

    // Nothing may touch the bytes before they land, so they can be there now.
    std::uint32_t size = count * sizeof(std::uint32_t);
    SharedMemory &shared = block.getShared();
    std::byte *to = shared.startCopy(thread.getAccessor(), address, size);
    for (std::size_t index = 0; index < count; ++index) {
      std::uint32_t word = operands.get(index + 1);
      std::memcpy(to + index * sizeof(word), &word, sizeof(word));
    }
    tracker.trackStore(thread, address, size);
  };
}

Models getRemoteMemoryModels() {
  return {
      {"mapa.shared::cluster.u32", always(mapAddress), kFromSm90},
      {"st.async(?:.weak)?.shared::cluster.mbarrier::complete_tx::bytes(?:.v(2|"
       "4))?.[bfsu]32",
       decodeStore, kFromSm90},
  };
}

} // namespace mlac::sim::nvidia
