#include "runtime/Simulator/nvidia/tcgen05/TensorMemory.h"

namespace mlac::sim::nvidia::tcgen05 {

constexpr unsigned kMinAllocation = 32;

/// Unlike kPoison, every byte of this is NaN as a scale too.
constexpr std::uint32_t kUnwritten = 0xffffffff;

TensorMemory::TensorMemory(Block &block)
    : block(block), ordering(block.getUnit<Ordering>()),
      words(std::size_t{kLanes} * kColumns) {}

unsigned TensorMemory::skipAllocated(unsigned first) const {
  for (const auto &[start, allocation] : allocations)
    if (start <= first)
      first = std::max(first, start + allocation.columns);
  return first;
}

/// Sizes never grow, so an aligned place is free if its first column is.
std::vector<unsigned> TensorMemory::findRoom(unsigned columns) const {
  std::vector<unsigned> places;
  for (unsigned first = 0; first < kColumns; first += columns)
    if (skipAllocated(first) == first)
      places.push_back(first);
  return places;
}

std::uint32_t TensorMemory::allocate(Thread &thread, unsigned columns) {
  if (columns < kMinAllocation || columns > kColumns ||
      !std::has_single_bit(columns))
    violate("allocates a power of two from ", kMinAllocation, " to ", kColumns,
            " columns, not ", columns);
  std::vector<unsigned> places;
  while (true) {
    if (relinquished)
      violate("allocates after ", *relinquished);
    if (columns > lastSize)
      violate("allocates ", columns, " columns after ", lastSize,
              ", but sizes may not grow");
    places = findRoom(columns);
    if (!places.empty())
      break;
    thread.sleep(queue, [columns] {
      return concat(columns, " free columns of tensor memory");
    });
  }

  // Other blocks may hold columns too, so a kernel cannot count on the first.
  unsigned first = places[block.choose(places.size())];
  allocations[first] = {columns, &thread.getSite()};
  lastSize = columns;
  access(start(thread, Operation::Kind::Allocate), AccessKind::Write,
         {kAllBands, first, columns});
  for (unsigned lane = 0; lane < kLanes; ++lane)
    std::fill_n(locate(lane, first), columns, kUnwritten);
  return first;
}

void TensorMemory::free(const Thread &thread, std::uint32_t address,
                        unsigned columns) {
  auto found = allocations.find(address);
  if (found == allocations.end() || found->second.columns != columns)
    violate("no allocation has ", columns, " columns at address 0x", std::hex,
            address);
  access(start(thread, Operation::Kind::Free), AccessKind::Write,
         {kAllBands, address, columns});
  allocations.erase(found);
  queue.wakeAll();
}

void TensorMemory::access(const Operation &operation, AccessKind kind,
                          Region region) {
  unsigned end = skipAllocated(region.firstColumn);
  if (end - region.firstColumn < region.columns)
    violate("out of bounds: column ", end,
            " of tensor memory is not allocated");
  ordering.touch(operation, kind, region);
}

void TensorMemory::checkExit() {
  if (!allocations.empty())
    violate("no tcgen05.dealloc follows ", *allocations.begin()->second.site);
}

} // namespace mlac::sim::nvidia::tcgen05
