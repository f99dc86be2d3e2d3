#include "lib/Target/NVIDIA/NvidiaTarget.h"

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
                           llvm::StringRef ptxVersion,
                           llvm::VersionTuple ptxDriver, int64_t sharedKiB,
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
                 .overlapsLaunches = generation >= 90}),
      generation(generation),
      backEnd{"nvptx64-nvidia-cuda", name.str(), ptxVersion.str()},
      ptxDriver(ptxDriver) {
  if (hasFeature("async_mma"))
    llvm::append_range(atoms, getWgmmaAtoms());
  if (hasFeature("warp_mma"))
    llvm::append_range(atoms, getMmaSyncAtoms(generation));
  if (hasFeature("tensor_memory"))
    llvm::append_range(atoms, getTcgen05Atoms());
}

llvm::ArrayRef<NvidiaTarget> getTargets() {
  using Cuda = llvm::VersionTuple;
  static const NvidiaTarget targets[] = {
      {"sm_80", 80, "+ptx80", Cuda(12, 0), 163, 64},
      {"sm_86", 86, "+ptx80", Cuda(12, 0), 99, 48},
      {"sm_89", 89, "+ptx84", Cuda(12, 4), 99, 48},
      {"sm_90a", 90, "+ptx81", Cuda(12, 1), 227, 64},
      {"sm_100a", 100, "+ptx88", Cuda(12, 9), 227, 64},
      {"sm_120a", 120, "+ptx87", Cuda(12, 8), 99, 48},
  };
  return targets;
}

} // namespace mlac::nvidia
