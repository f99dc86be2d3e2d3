#include "lib/Target/NVIDIA/NvidiaTarget.h"

namespace mlac::nvidia {

llvm::ArrayRef<NvidiaTarget> getTargets() {
  constexpr int64_t kKiB = 1024;
  static const NvidiaTarget targets[] = {
      {"sm_90a",
       "+ptx80",
       {"async_mma"},
       {.warpSize = 32,
        .sharedBytesPerBlock = 227 * kKiB,
        .sharedBytesPerProcessor = 228 * kKiB,
        .warpsPerProcessor = 64,
        .registersPerProcessor = 64 * kKiB,
        .registersPerThread = 255,
        .registerGranule = 8,
        .tradingWarps = 4,
        .minTradedRegisters = 24},
       {&getWgmma()}},
  };
  return targets;
}

} // namespace mlac::nvidia
