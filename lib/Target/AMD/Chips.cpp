#include "lib/Target/AMD/AmdTarget.h"

#include "lib/Target/GlobalOption.h"

namespace mlac::amd {

constexpr int64_t kKiB = 1024;

AmdTarget::AmdTarget(llvm::StringRef name, int generation, int64_t sharedKiB)
    : GpuTarget(name, {"wave_mma"},
                {.warpSize = 64,
                 .sharedBytesPerBlock = sharedKiB * kKiB,
                 .sharedBytesPerProcessor = sharedKiB * kKiB,
                 .warpsPerProcessor = 32,
                 .registersPerProcessor = 128 * kKiB,
                 // Half of them can only hold a matrix instruction's operands.
                 .registersPerThread = 512,
                 .registerGranule = 8,
                 .hasAsyncCopy = generation >= 4,
                 .copiesInLaneOrder = true,
                 .nanosecondsPerTick = 10}),
      generation(generation), backEnd{"amdgcn-amd-amdhsa", name.str(), ""} {
  // Accumulators are rescaled on every iteration, which only ordinary registers
  // allow.
  static TypedGlobalOption<llvm::cl::opt<bool, /*ExternalStorage=*/true>>
      vgprForm("amdgpu-mfma-vgpr-form");
  backEnd.option = &vgprForm;
  if (isCdna4OrLater())
    atoms = getScaledMfmaAtoms();
  llvm::append_range(atoms, getMfmaAtoms(isCdna4OrLater()));
}

llvm::ArrayRef<AmdTarget> getTargets() {
  static const AmdTarget targets[] = {
      {"gfx942", 3, 64},
      {"gfx950", 4, 160},
  };
  return targets;
}

} // namespace mlac::amd
