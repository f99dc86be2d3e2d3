// What a `simulated` code object exports. lib/Instrument writes these records
// and the runtime reads them.

#ifndef MLAC_RUNTIME_SIMULATOR_IMAGE_H
#define MLAC_RUNTIME_SIMULATOR_IMAGE_H

#include <cstdint>
#include <string_view>

namespace mlac::sim {

class Thread;

/// A kernel's Image is exported under this prefix and the kernel's name. The
/// number changes whenever anything in this file does.
inline constexpr std::string_view kImagePrefix = "mlac_simulated_v3_";

/// The address of dynamic shared memory, in the shared address space.
inline constexpr std::uint32_t kSharedBase = 1024;

/// A generic pointer to shared memory is this plus its 32-bit address. No host
/// address lies there.
inline constexpr std::uint64_t kSharedWindow = std::uint64_t{1} << 62;

/// Stands for an undefined value. It is NaN in f32, bf16, f16 and e4m3fn, and
/// too large an index.
inline constexpr std::uint32_t kPoison = 0x7fff7fff;

/// Holds one operand in its low bytes. Narrow integers are extended to 32 bits,
/// and a wide vector goes on in the next slots.
using Slot = std::uint64_t;

/// One instruction of a kernel that the simulator must see.
///
/// Its frame is an array of slots: first the registers that are only tied
/// through it, then its operands in assembly order, destinations first. A model
/// changes none but the tied registers and the destinations.
struct Site {
  /// An intrinsic's name, or an opcode with its qualifiers.
  const char *instruction;
  const char *location;
  std::uint32_t tiedCount;
  std::uint32_t operandCount;
  /// Whether it runs again until its first operand is true.
  std::uint32_t repeats;
};

enum class AccessKind : std::uint8_t { Read, Write, Atomic };

/// Runs the model of `site`. A null site is an instruction whose guard is
/// false.
using ExecuteHook = void (*)(Thread *, const Site *site, Slot *frame);

/// Checks a load or store through a generic pointer and returns its host
/// address.
using AccessHook = void *(*)(Thread *, const Site *, std::uint64_t address,
                             std::uint64_t size, std::uint32_t alignment,
                             AccessKind);

struct Image {
  /// Runs one thread to its end.
  void (*entry)(void **parameters, Thread *, ExecuteHook, AccessHook);
  /// The kernel's "target-cpu". If it is empty, no instruction is refused.
  const char *chip;
  /// In program order, where lanes run in step.
  const Site *sites;
  std::uint32_t siteCount;
  std::uint32_t warpSize;
  /// The block size that the kernel was compiled for, or 0 for any.
  std::uint32_t requiredThreads;
  /// The blocks in a cluster, or 0 if it extends along y or z.
  std::uint32_t clusterSize;
  /// A bound on the host stack that `entry` itself takes.
  std::uint32_t stackBytes;
};

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_IMAGE_H
