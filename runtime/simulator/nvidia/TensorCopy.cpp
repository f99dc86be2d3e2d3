// cp.async.bulk.tensor, from global to shared memory.

#include "runtime/TensorMap.h"
#include "runtime/simulator/nvidia/MBarriers.h"
#include "runtime/simulator/nvidia/RemoteMemory.h"

namespace mlac::sim::nvidia {
namespace {

using runtime::TensorMap;
using Coordinates = std::array<std::int64_t, TensorMap::kMaxRank>;
constexpr std::uint32_t kChunkBytes = 16;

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
  if (address % TensorMap::kRowBytes)
    violate("a box must land at a multiple of ", TensorMap::kRowBytes,
            " bytes");
  std::uint32_t bytes = 1;
  for (std::uint32_t axis = 0; axis < map.rank; ++axis)
    bytes *= map.box[axis];
  for (std::uint32_t byte = 0; byte < bytes; byte += kChunkBytes) {
    // The swizzle depends on the address, not on the place in the box.
    std::uint32_t target = address + byte;
    target ^= target >> 3 & (TensorMap::kRowBytes - kChunkBytes);
    // Nothing may touch the bytes before they land, so they can be there now.
    std::byte *to =
        block.getShared().startCopy(thread.getAccessor(), target, kChunkBytes);
    if (std::uint64_t from = locateChunk(map, origin, byte))
      std::memcpy(to,
                  thread.getBlock().accessGlobal(AccessKind::Read, from,
                                                 kChunkBytes, kChunkBytes),
                  kChunkBytes);
    else
      std::memset(to, 0, kChunkBytes);
    tracker.trackCopy(thread, target, kChunkBytes);
  }
  tracker.orderAfter(thread.getWarp());
}

/// Operands: destination, mbarrier, map, coordinates, a mask of blocks, a cache
/// policy, and whether each of those two counts.
Behavior decodeCopy(const Qualifiers &qualifiers) {
  std::uint32_t rank = std::stoul(qualifiers[0]);
  return [=](Thread &thread, Operands operands) {
    const TensorMap &map =
        *std::bit_cast<const TensorMap *>(operands.get<Slot>(2));
    if (map.rank != rank)
      violate("has ", rank, " coordinates for a map of rank ", map.rank);
    Coordinates origin{};
    for (std::uint32_t axis = 0; axis < rank; ++axis)
      origin[axis] = operands.get<std::int32_t>(axis + 3);
    unsigned blocks = operands.get(rank + 5)
                          ? operands.get<std::uint16_t>(rank + 3)
                          : 1U << thread.getBlock().getRank();
    for (; blocks; blocks &= blocks - 1)
      copyBox(thread, map, origin, getPeer(thread, std::countr_zero(blocks)),
              operands.get(0), operands.get(1));
  };
}

} // namespace

Models getTensorCopyModels() {
  return {
      {"llvm.nvvm.cp.async.bulk.tensor.g2s.tile.([1-5])d", decodeCopy,
       kFromSm90},
      {"llvm.nvvm.prefetch.tensormap.p0", always(doNothing), kFromSm90},
  };
}

} // namespace mlac::sim::nvidia
