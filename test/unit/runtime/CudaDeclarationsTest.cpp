// Compares the runtime's declarations of the CUDA driver with NVIDIA's.

#include "runtime/GPU/Cuda.h"
#include "test/unit/runtime/Declarations.h"

#include <cuda.h>

// Drivers before 12.8 have only the first version, which is of the same type.
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
static constexpr auto cuEventElapsedTime = cuEventElapsedTime_v2; // NOLINT
#endif

using namespace mlac::runtime::gpu;

#define MLAC_QUOTE(symbol) #symbol

TEST(Declarations, MatchInTypeAndSymbol) {
  // cuda.h renames a function to its latest version, so that one stays as it
  // is.
#define MLAC_COMPARE(name, symbol, type)                                       \
  MLAC_EXPECT_TYPE(symbol, type)                                               \
  EXPECT_STREQ(#symbol, MLAC_QUOTE(symbol));
#define MLAC_COMPARE_COMMON(name, cuda, hip, parameters)                       \
  MLAC_EXPECT_TYPE(cuda, Result parameters)                                    \
  EXPECT_STREQ(#cuda, MLAC_QUOTE(cuda));
  MLAC_GPU_FUNCTIONS(MLAC_COMPARE_COMMON)
  MLAC_CUDA_FUNCTIONS(MLAC_COMPARE)
}

TEST(Declarations, MatchInConstants) {
  EXPECT_EQ(kSuccess, CUDA_SUCCESS);
  EXPECT_EQ(kMultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_EQ(kComputeCapabilityMajor,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(kComputeCapabilityMinor,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_EQ(kMaxDynamicSharedBytes,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  EXPECT_EQ(kMaxSharedBytesPerBlock,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  EXPECT_EQ(kMapOfBytes, CU_TENSOR_MAP_DATA_TYPE_UINT8);
  EXPECT_EQ(kMapNotInterleaved, CU_TENSOR_MAP_INTERLEAVE_NONE);
  EXPECT_EQ(kMapSwizzle32, CU_TENSOR_MAP_SWIZZLE_32B);
  EXPECT_EQ(kMapSwizzle64, CU_TENSOR_MAP_SWIZZLE_64B);
  EXPECT_EQ(kMapSwizzle128, CU_TENSOR_MAP_SWIZZLE_128B);
  EXPECT_EQ(kMapPromotion256, CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
  EXPECT_EQ(kMapFillsZeros, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  EXPECT_EQ(kJitErrorLog, CU_JIT_ERROR_LOG_BUFFER);
  EXPECT_EQ(kJitErrorLogSize, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  EXPECT_EQ(kCaptureModeRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_EQ(kProgrammaticStreamSerialization,
            CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
}

TEST(Declarations, MatchInLayout) {
  EXPECT_EQ(sizeof(LaunchAttribute), sizeof(CUlaunchAttribute));
  EXPECT_EQ(offsetof(LaunchAttribute, value),
            offsetof(CUlaunchAttribute, value));
  EXPECT_EQ(sizeof(LaunchConfig), sizeof(CUlaunchConfig));
#define MLAC_COMPARE_FIELD(ours, theirs)                                       \
  EXPECT_EQ(offsetof(LaunchConfig, ours), offsetof(CUlaunchConfig, theirs))
  MLAC_COMPARE_FIELD(grid, gridDimX);
  MLAC_COMPARE_FIELD(block, blockDimX);
  MLAC_COMPARE_FIELD(sharedBytes, sharedMemBytes);
  MLAC_COMPARE_FIELD(stream, hStream);
  MLAC_COMPARE_FIELD(attributes, attrs);
  MLAC_COMPARE_FIELD(attributeCount, numAttrs);
}
