#include "runtime/Simulator/nvidia/Accumulators.h"

namespace mlac::sim::nvidia {
namespace {

// A token is this prefix, a result's id and an element's number.
constexpr std::uint32_t kTokenPrefix = 0x7fa00000;
constexpr std::uint32_t kIds = 1 << 14;
constexpr std::uint32_t kElements = 1 << 7;

std::uint32_t makeToken(std::uint32_t id, unsigned element) {
  return kTokenPrefix + id * kElements + element;
}
std::uint32_t getId(std::uint32_t token) {
  return (token - kTokenPrefix) / kElements;
}
bool isToken(std::uint32_t bits) { return getId(bits) < kIds; }

} // namespace

/// The result whose tokens every thread passes, whole and in order.
Accumulators::Result *Accumulators::findChained(const Warpgroup &group,
                                                unsigned columns) {
  std::uint32_t id = getId(group.threads.front().getOperands().get(0));
  auto entry = results.find(id);
  if (entry == results.end() || entry->second.columns != columns)
    return nullptr;
  std::uint32_t differences = 0;
  for (const Thread &thread : group.threads) {
    Operands operands = thread.getOperands();
    for (unsigned element = 0; element < columns / 2; ++element)
      differences |= operands.get(element) ^ makeToken(id, element);
  }
  return differences ? nullptr : &entry->second;
}

std::span<float> Accumulators::acquire(const Warpgroup &group, unsigned columns,
                                       Time time, bool keepsValues) {
  if (Result *chained = findChained(group, columns)) {
    chained->time = time;
    if (!keepsValues)
      std::ranges::fill(chained->values, 0.0F);
    return chained->values;
  }

  std::uint32_t id = nextId++ % kIds;
  std::size_t size = std::size_t{kWgmmaRows} * columns;
  Result &result =
      results[id] = {std::vector<float>(size), columns, time, size};
  for (unsigned thread = 0; thread < kGroupThreads; ++thread) {
    Operands operands = group.threads[thread].getOperands();
    for (unsigned element = 0; element < columns / 2; ++element) {
      if (keepsValues) {
        if (isToken(operands.get(element)))
          violate(
              "an accumulator that no wait has passed through must go whole "
              "to a wgmma of the same shape");
        auto [row, column] = locateElement(thread, element);
        result.values[row * columns + column] = operands.get<float>(element);
      }
      operands.set(element, makeToken(id, element));
    }
  }
  return result.values;
}

void Accumulators::redeem(const Thread &thread, Time time) {
  Operands tied = thread.getTied();
  for (std::size_t index = 0; index < tied.size(); ++index) {
    std::uint32_t token = tied.get(index);
    auto entry = isToken(token) ? results.find(getId(token)) : results.end();
    if (entry == results.end() || entry->second.time > time)
      continue;
    Result &result = entry->second;
    auto [row, column] =
        locateElement(thread.getIndex() % kGroupThreads, token % kElements);
    tied.set(index, result.values.at(row * result.columns + column));
    if (--result.unredeemed == 0)
      results.erase(entry);
  }
}

} // namespace mlac::sim::nvidia
