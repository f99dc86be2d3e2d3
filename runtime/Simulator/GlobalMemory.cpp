#include "runtime/Simulator/GlobalMemory.h"

#include "runtime/Simulator/Violation.h"

#include <algorithm>

namespace mlac::sim {
namespace {

std::uint64_t offsetIn(const MemoryRange &range, std::uint64_t address) {
  return address - reinterpret_cast<std::uintptr_t>(range.begin);
}

/// Places an access against the nearest range: most likely the one it meant.
std::string describe(std::span<const MemoryRange> ranges, std::uint64_t address,
                     std::uint64_t size) {
  if (ranges.empty())
    return concat(size, " bytes at global address ", address);
  const MemoryRange &nearest =
      *std::ranges::min_element(ranges, {}, [&](const MemoryRange &range) {
        std::uint64_t offset = offsetIn(range, address);
        return offset < range.size
                   ? 0
                   : std::min(offset - range.size + 1, 1 - offset);
      });
  return concat(size, " bytes at offset ",
                static_cast<std::int64_t>(offsetIn(nearest, address)), " of '",
                nearest.name, "', which has ", nearest.size, " bytes");
}

} // namespace

void GlobalRace::report() const {
  violate("race at offset ", offset, " of '", range->name,
          "': no barrier, or release and acquire, orders this and ", *site,
          " by block ", block, ", thread ", thread);
}

const MemoryRange &locateGlobal(std::span<const MemoryRange> ranges,
                                AccessKind kind, std::uint64_t address,
                                std::uint64_t size, std::uint32_t alignment) {
  if (address & (alignment - 1))
    violate("not aligned to ", alignment, ": ",
            describe(ranges, address, size));

  bool readOnly = false;
  for (const MemoryRange &range : ranges) {
    std::uint64_t offset = offsetIn(range, address);
    if (offset > range.size || size > range.size - offset)
      continue;
    if (range.writable || kind == AccessKind::Read)
      return range;
    readOnly = true;
  }
  violate(readOnly ? "write to read-only memory: " : "out of bounds: ",
          describe(ranges, address, size));
}

} // namespace mlac::sim
