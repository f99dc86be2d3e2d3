// Pieces of AMDGPU IR that several tests use.

#ifndef MLAC_TEST_UNIT_SIMULATOR_AMDCODE_H
#define MLAC_TEST_UNIT_SIMULATOR_AMDCODE_H

#include <string>

namespace mlac::test {

inline constexpr const char *kReleaseFence = R"(
  fence syncscope("workgroup") release, !mmra !{!"amdgpu-synchronize-as", !"local"})";
inline constexpr const char *kAcquireFence = R"(
  fence syncscope("workgroup") acquire, !mmra !{!"amdgpu-synchronize-as", !"local"})";
inline constexpr const char *kBareBarrier = R"(
  call void @llvm.amdgcn.s.barrier())";

inline const std::string kFencedBarrier =
    std::string(kReleaseFence) + kBareBarrier + kAcquireFence;

} // namespace mlac::test

#endif // MLAC_TEST_UNIT_SIMULATOR_AMDCODE_H
