// Compares the runtime's declarations of the driver with NVIDIA's. Built only
// where cuda.h is installed.

#include "runtime/CUDA/Driver.h"

#include <cuda.h>
#include <gtest/gtest.h>

using namespace mlac::runtime::cuda;

namespace {
/// A type as the runtime spells it: enums are int, and handles are void *.
template <typename T>
struct Plain : std::conditional<std::is_enum_v<T>, int, T> {
  static_assert(!std::is_enum_v<T> ||
                sizeof(std::conditional_t<std::is_enum_v<T>, T, int>) ==
                    sizeof(int));
};
template <typename T>
struct Plain<T *>
    : std::add_pointer<std::conditional_t<std::is_class_v<T>, void,
                                          typename Plain<T>::type>> {};
template <typename R, typename... Parameters>
struct Plain<R(Parameters...)> {
  using type = typename Plain<R>::type(typename Plain<Parameters>::type...);
};
} // namespace

/// cuda.h renames each function to its latest version.
static void expectSymbol(std::string_view latest, std::string_view used) {
  // Drivers before 12.8 have only the first version, which is of the same type.
  if (latest == "cuEventElapsedTime_v2")
    latest = "cuEventElapsedTime";
  EXPECT_EQ(used, latest);
}

#define MLAC_QUOTE(name) #name

TEST(DriverDeclarations, MatchInTypeAndSymbol) {
#define MLAC_COMPARE(name, symbol, parameters)                                 \
  testing::StaticAssertTypeEq<Plain<decltype(name)>::type,                     \
                              Result parameters>();                            \
  expectSymbol(MLAC_QUOTE(name), #symbol);
  MLAC_CUDA_FUNCTIONS(MLAC_COMPARE)
}

TEST(DriverDeclarations, MatchInConstants) {
  EXPECT_EQ(kSuccess, CUDA_SUCCESS);
  EXPECT_EQ(kMultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_EQ(kComputeCapabilityMajor,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(kComputeCapabilityMinor,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_EQ(kMaxDynamicSharedBytes,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  EXPECT_EQ(kJitErrorLog, CU_JIT_ERROR_LOG_BUFFER);
  EXPECT_EQ(kJitErrorLogSize, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  EXPECT_EQ(kCaptureModeRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
}
