// The compiler's targets, for the runtime to choose among.

#ifndef MLAC_RUNTIME_TARGETS_H
#define MLAC_RUNTIME_TARGETS_H

#include <algorithm>
#include <string_view>
#include <utility>

namespace mlac::runtime {

struct KnownTarget {
  const char *name;
  /// The first version of CUDA whose ptxas and driver read the target's PTX.
  std::pair<int, int> cuda;
};

inline constexpr KnownTarget kTargets[] = {{"cpu"},
                                           {"sm_80", {12, 0}},
                                           {"sm_86", {12, 0}},
                                           {"sm_89", {12, 4}},
                                           {"sm_90a", {12, 1}},
                                           {"sm_100a", {12, 9}},
                                           {"sm_120a", {12, 8}},
                                           {"gfx942"},
                                           {"gfx950"}};

/// That version of CUDA, or 0.0 if the target has no PTX.
inline std::pair<int, int> getCudaVersion(std::string_view target) {
  const auto *found = std::ranges::find(kTargets, target, &KnownTarget::name);
  return found == std::end(kTargets) ? std::pair(0, 0) : found->cuda;
}

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_TARGETS_H
