// Compares the runtime's declarations of HIP with AMD's.

#include "runtime/GPU/Hip.h"
#include "test/unit/runtime/Declarations.h"

#include <hip/hip_runtime_api.h>

using namespace mlac::runtime::gpu;

TEST(Declarations, MatchInType){
#define MLAC_COMPARE_COMMON(name, cuda, hip, parameters)                       \
  MLAC_EXPECT_TYPE(hip, Result parameters)
#define MLAC_COMPARE(name, symbol, type) MLAC_EXPECT_TYPE(symbol, type)
    MLAC_GPU_FUNCTIONS(MLAC_COMPARE_COMMON) MLAC_HIP_FUNCTIONS(MLAC_COMPARE)}

TEST(Declarations, MatchInConstants) {
  EXPECT_EQ(kSuccess, hipSuccess);
  EXPECT_EQ(kCaptureModeRelaxed, hipStreamCaptureModeRelaxed);
}

TEST(Declarations, MatchInProperties) {
  using Theirs = hipDeviceProp_tR0600;
  EXPECT_EQ(sizeof(HipProperties), sizeof(Theirs));
  EXPECT_EQ(alignof(HipProperties), alignof(Theirs));
#define MLAC_COMPARE_FIELD(ours, theirs)                                       \
  EXPECT_EQ(offsetof(HipProperties, ours), offsetof(Theirs, theirs));          \
  EXPECT_EQ(sizeof(HipProperties::ours), sizeof(Theirs::theirs))
  MLAC_COMPARE_FIELD(sharedBytesPerBlock, sharedMemPerBlock);
  MLAC_COMPARE_FIELD(processors, multiProcessorCount);
  MLAC_COMPARE_FIELD(architecture, gcnArchName);
}
