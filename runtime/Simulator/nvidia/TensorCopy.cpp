// cp.async.bulk.tensor, from global to shared memory.

#include "runtime/Simulator/nvidia/MBarriers.h"
#include "runtime/Simulator/nvidia/RemoteMemory.h"
#include "runtime/TensorMap.h"

namespace mlac::sim::nvidia {
namespace {

using runtime::TensorMap;
using Coordinates = std::array<std::int64_t, TensorMap::kMaxRank>;
constexpr std::uint32_t kChunkBytes = 16, kBoxAlignment = 128;

/// The address of a box's chunk, or 0 if it lies outside the tensor.
std::uint64_t locateChunk(const TensorMap &map, const Coordinates &origin,
                          std::uint32_t byte) {
  auto address = reinterpret_cast<std::uint64_t>(map.start);
  for (std::uint32_t axis = 0; axis < map.rank; byte /= map.box[axis++]) {
    std::uint64_t index = origin[axis] + byte % map.box[axis];
    if (index >= map.sizes[axis])
      return 0;
    address += index * (axis ? map.strides[axis - 1] : 1);
  }
  return address;
}

void copyBox(Thread &thread, const TensorMap &map, const Coordinates &origin,
             Block &block, std::uint32_t address, std::uint32_t barrier) {
  MBarrier &tracker = block.getUnit<MBarriers>().find(thread, barrier);
  Accessor accessor = thread.getAccessor();
  accessor.isAsyncProxy = true;
  std::uint32_t bytes = 1;
  for (std::uint32_t axis = 0; axis < map.rank; ++axis)
    bytes *= map.box[axis];
  for (std::uint32_t byte = 0; byte < bytes; byte += kChunkBytes) {
    // The swizzle depends on the address, not on the place in the box.
    std::uint32_t target = address + byte;
    target ^= target >> 3 & (map.box[0] - kChunkBytes);
    // Nothing may touch the bytes before they land, so they can be there now.
    std::byte *to = block.getShared().startCopy(accessor, target, kChunkBytes);
    if (std::uint64_t from = locateChunk(map, origin, byte))
      std::memcpy(to,
                  thread.getBlock().accessGlobal(thread, GlobalUse::Read, from,
                                                 kChunkBytes, kChunkBytes),
                  kChunkBytes);
    else
      std::memset(to, 0, kChunkBytes);
    tracker.trackCopy(thread, target, kChunkBytes);
  }
  tracker.orderAfter(thread.getWarp());
}

std::uint32_t getDestination(Operands operands) {
  if (operands.get(0) % kBoxAlignment)
    violate("a box must land at a multiple of ", kBoxAlignment, " bytes");
  return operands.get(0);
}

const TensorMap &getMap(Operands operands) {
  return *std::bit_cast<const TensorMap *>(operands.get<Slot>(2));
}

/// Calls `copy` for each block that a copy to the cluster reaches. From operand
/// `first` come a mask of blocks, a cache policy, whether each of those two
/// counts, and the cta_group.
template <typename Copy>
void forEachTarget(Thread &thread, std::size_t first, Copy copy) {
  Operands operands = thread.getOperands();
  if (operands.get(first + 4) == 2)
    violate("the simulator has no model of cta_group::2");
  unsigned blocks = operands.get(first + 2) ? operands.get<std::uint16_t>(first)
                                            : 1U << thread.getBlock().getRank();
  for (; blocks; blocks &= blocks - 1)
    copy(getPeer(thread, std::countr_zero(blocks)));
}

/// Operands: destination, mbarrier, map, coordinates, and the targets.
Behavior decodeCopy(const Qualifiers &qualifiers) {
  std::uint32_t rank = std::stoul(qualifiers[0]);
  return [=](Thread &thread, Operands operands) {
    const TensorMap &map = getMap(operands);
    if (map.rank != rank)
      violate("has ", rank, " coordinates for a map of rank ", map.rank);
    Coordinates origin{};
    for (std::uint32_t axis = 0; axis < rank; ++axis)
      origin[axis] = operands.get<std::int32_t>(axis + 3);
    forEachTarget(thread, rank + 3, [&](Block &block) {
      copyBox(thread, map, origin, block, getDestination(operands),
              operands.get(1));
    });
  };
}

/// Operands: destination, mbarrier, map, a column, and four rows.
void gatherRows(Thread &thread, Block &block) {
  Operands operands = thread.getOperands();
  const TensorMap &map = getMap(operands);
  if (map.rank != 2 || map.box[1] != 1)
    violate("gather4 needs a map of rank 2 whose box is one row");
  for (std::uint32_t row = 0; row < 4; ++row)
    copyBox(
        thread, map,
        {operands.get<std::int32_t>(3), operands.get<std::int32_t>(4 + row)},
        block, getDestination(operands) + row * map.box[0], operands.get(1));
}

void gatherToOwnBlock(Thread &thread, Operands) {
  gatherRows(thread, thread.getBlock());
}

void gatherToCluster(Thread &thread, Operands) {
  forEachTarget(thread, 8, [&](Block &block) { gatherRows(thread, block); });
}

} // namespace

Models getTensorCopyModels() {
  return {
      {"llvm.nvvm.cp.async.bulk.tensor.g2s.tile.([1-5])d", decodeCopy,
       kFromSm90},
      {"llvm.nvvm.cp.async.bulk.tensor.g2s.tile.gather4.2d",
       always(gatherToCluster), "sm_100a"},
      {"llvm.nvvm.cp.async.bulk.tensor.g2s.cta.tile.gather4.2d",
       always(gatherToOwnBlock), R"(sm_1\d\d[af]?)"},
      {"llvm.nvvm.prefetch.tensormap.p0", always(doNothing), kFromSm90},
  };
}

} // namespace mlac::sim::nvidia
