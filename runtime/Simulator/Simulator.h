// Runs a GPU kernel's lowered code on the host. See docs/simulator.md.

#ifndef MLAC_RUNTIME_SIMULATOR_SIMULATOR_H
#define MLAC_RUNTIME_SIMULATOR_SIMULATOR_H

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace mlac::sim {

/// Global memory that a kernel may touch. Ranges may overlap.
struct MemoryRange {
  const std::byte *begin;
  std::size_t size;
  bool writable;
  std::string_view name;
};

struct Launch {
  std::string kernel;
  std::int64_t blocks;
  int threads;
  int sharedBytes;
  /// One pointer to each parameter's value, as for cuLaunchKernel.
  void **parameters;
  std::span<const MemoryRange> memory;
  /// Picks the order in which warps run. A seed always gives the same order.
  std::uint64_t seed;
  /// Whether it may start before the previous kernel has ended, on chips that
  /// allow that.
  bool overlaps;
  /// If 2 or more, only so many clusters run, evenly spaced from the first to
  /// the last.
  std::int64_t sample = 0;
  /// Whether FP8 products are summed in f32 even where the chip has fewer bits.
  bool widensSums = false;
};

/// What the chip would have refused, hung on, or left undefined.
class Fault : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Runs `launch` to its end. `library` is what dlopen returned for an object of
/// kind `simulated`. Throws the Fault of the lowest cluster that has one.
void run(void *library, const Launch &launch);

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_SIMULATOR_H
