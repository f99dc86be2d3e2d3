#include "runtime/Simulator/SparseClock.h"

#include <iterator>

namespace mlac::sim {

SparseClock::SparseClock(Entries known) {
  std::ranges::sort(known);
  entries = std::make_shared<const Entries>(std::move(known));
}

Time SparseClock::operator[](Key key) const {
  if (!entries)
    return 0;
  auto found =
      std::ranges::lower_bound(*entries, key, {}, &Entries::value_type::first);
  return found != entries->end() && found->first == key ? found->second : 0;
}

void SparseClock::join(const SparseClock &other) {
  if (other.empty() || isCopyOf(other))
    return;
  if (empty()) {
    entries = other.entries;
    return;
  }
  Entries both;
  both.reserve(entries->size() + other.entries->size());
  // Of two times for one key, the later comes first, and `unique` keeps it.
  std::ranges::merge(*entries, *other.entries, std::back_inserter(both),
                     [](const auto &a, const auto &b) {
                       return a.first != b.first ? a.first < b.first
                                                 : a.second > b.second;
                     });
  both.erase(std::ranges::unique(both, {}, &Entries::value_type::first).begin(),
             both.end());
  entries = std::make_shared<const Entries>(std::move(both));
}

} // namespace mlac::sim
