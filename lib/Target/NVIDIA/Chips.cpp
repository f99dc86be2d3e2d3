#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "lib/Target/GlobalOption.h"
#include "runtime/Targets.h"

namespace mlac::nvidia {

constexpr int64_t kKiB = 1024;

static llvm::SmallVector<llvm::StringRef> listFeatures(int generation) {
  if (generation == 90)
    return {"async_mma"};
  if (generation == 100)
    return {"warp_mma", "tensor_memory"};
  return {"warp_mma"};
}

NvidiaTarget::NvidiaTarget(llvm::StringRef name, int generation,
                           llvm::StringRef ptxVersion, int64_t sharedKiB,
                           int64_t warpsPerProcessor)
    : GpuTarget(name, listFeatures(generation),
                {.warpSize = 32,
                 .sharedBytesPerBlock = sharedKiB * kKiB,
                 // The driver keeps 1 KiB for each block.
                 .sharedBytesPerProcessor = (sharedKiB + 1) * kKiB,
                 .warpsPerProcessor = warpsPerProcessor,
                 .registersPerProcessor = 64 * kKiB,
                 .registersPerThread = 255,
                 .registerGranule = 8,
                 .tradingWarps = generation >= 90 ? 4 : 0,
                 .minTradedRegisters = 24,
                 .hasAsyncCopy = true,
                 .overlapsLaunches = generation >= 90,
                 .hasBulkPrefetch = generation >= 90,
                 .narrowingSaturates = true,
                 .atomicAddWidth = generation >= 90 ? 4 : 1}),
      generation(generation),
      backEnd{"nvptx64-nvidia-cuda", name.str(), ptxVersion.str()} {
  // Shared addresses fit 32 bits.
  static TypedGlobalOption<llvm::cl::opt<bool>> shortPointers(
      "nvptx-short-ptr");
  backEnd.option = &shortPointers;
  auto [major, minor] = runtime::getCudaVersion(name);
  ptxDriver = llvm::VersionTuple(major, minor);
  if (hasFeature("async_mma"))
    llvm::append_range(atoms, getWgmmaAtoms());
  if (hasFeature("warp_mma"))
    llvm::append_range(atoms, getMmaSyncAtoms(generation));
  if (hasFeature("tensor_memory"))
    llvm::append_range(atoms, getTcgen05Atoms());
}

llvm::ArrayRef<NvidiaTarget> getTargets() {
  static const NvidiaTarget targets[] = {
      {"sm_80", 80, "+ptx80", 163, 64},    {"sm_86", 86, "+ptx80", 99, 48},
      {"sm_89", 89, "+ptx84", 99, 48},     {"sm_90a", 90, "+ptx81", 227, 64},
      {"sm_100a", 100, "+ptx88", 227, 64}, {"sm_120a", 120, "+ptx87", 99, 48},
  };
  return targets;
}

} // namespace mlac::nvidia
