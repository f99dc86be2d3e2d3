// The table from an instruction's name to its model.

#ifndef MLAC_RUNTIME_SIMULATOR_MODEL_H
#define MLAC_RUNTIME_SIMULATOR_MODEL_H

#include "runtime/Simulator/Thread.h"

namespace mlac::sim {

/// What one thread does at an instruction.
using Behavior = std::function<void(Thread &, Operands)>;

/// The groups that a model's pattern captured, in order.
using Qualifiers = std::vector<std::string>;

struct Model {
  /// A regular expression for a whole Site::instruction, in which a dot stands
  /// for itself.
  const char *pattern;
  /// Called once for each distinct name, so that behaviors parse nothing.
  std::function<Behavior(const Qualifiers &)> decode;
  /// A regular expression for those of the vendor's chips that have the
  /// instruction.
  const char *chips = ".*";
};

using Models = std::vector<Model>;

/// Decodes an instruction that has one behavior whatever its qualifiers.
inline auto always(const Behavior &behavior) {
  return [behavior](const Qualifiers &) { return behavior; };
}

inline void doNothing(Thread &, Operands) {}

/// Returns a behavior for each of the image's sites. One that has no model, or
/// that the chip lacks, is a violation when a thread reaches it.
std::vector<Behavior> decodeSites(const Image &image);

/// Whether the kernel has a release fence for the whole device.
bool hasReleaseFence(const Image &image);

// One function, and one file, for each family of instructions.
Models getGlobalAtomicModels();
Models getTimerModels();
Models getTrapModels();
namespace amd {
Models getArithmeticModels();
Models getBarrierModels();
Models getConversionModels();
Models getCounterModels();
Models getCrossLaneModels();
Models getDirectLoadModels();
Models getMfmaModels();
Models getRegisterModels();
Models getScaledMfmaModels();
Models getTransposedReadModels();
} // namespace amd
namespace nvidia {
inline constexpr const char *kFromSm90 = R"(sm_(90|1\d\d)[af]?)";
inline constexpr const char *kWithTensorMemory = "sm_100a";

Models getArithmeticModels();
Models getAsyncCopyModels();
Models getBarrierModels();
Models getClusterBarrierModels();
Models getConversionModels();
Models getMatrixMoveModels();
Models getMBarrierModels();
Models getMmaModels();
Models getReductionModels();
Models getRegisterModels();
Models getRemoteMemoryModels();
Models getTensorCopyModels();
Models getWarpModels();
Models getWgmmaModels();
namespace tcgen05 {
Models getAllocationModels();
Models getMmaModels();
Models getMoveModels();
Models getSynchronizationModels();
} // namespace tcgen05
} // namespace nvidia

} // namespace mlac::sim

#endif // MLAC_RUNTIME_SIMULATOR_MODEL_H
