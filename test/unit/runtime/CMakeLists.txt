find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

# Two builds, so that a test can tell which object it got.
foreach(version 1 2)
  add_library(TestKernels${version} MODULE TestKernels.cpp)
  target_compile_definitions(TestKernels${version} PRIVATE VERSION=${version})
endforeach()

set_target_properties(TestKernels1 TestKernels2 PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(RuntimeTestSupport OBJECT CountingAllocator.cpp TestBundle.cpp)
target_compile_definitions(RuntimeTestSupport PRIVATE
  TEST_KERNELS_1="$<TARGET_FILE:TestKernels1>"
  TEST_KERNELS_2="$<TARGET_FILE:TestKernels2>")
target_include_directories(RuntimeTestSupport PUBLIC ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(RuntimeTestSupport PUBLIC
  GTest::gmock_main nlohmann_json::nlohmann_json ZLIB::ZLIB)

add_executable(RuntimeTest
  BundleTest.cpp HostTest.cpp OperandsTest.cpp OverlapTest.cpp PlanTest.cpp
  SimulatedTest.cpp)
target_link_libraries(RuntimeTest PRIVATE RuntimeTestSupport MlacRuntimeObjects)

gtest_discover_tests(RuntimeTest PROPERTIES LABELS runtime)

add_library(RuntimeGpuTests OBJECT GpuTest.cpp)
target_link_libraries(RuntimeGpuTests PRIVATE RuntimeTestSupport)

# Triton, which comes with the PyTorch that scripts/test installs, carries both
# vendors' headers.
file(GLOB triton_includes CONFIGURE_DEPENDS
  ${PROJECT_BINARY_DIR}/venv/lib/python*/site-packages/triton/backends/*/include)
find_path(MLAC_CUDA_INCLUDE_DIR cuda.h HINTS ${triton_includes}
  PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
find_path(MLAC_HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ${triton_includes}
  PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)

# A program that links a stand-in gets it in place of the real driver.
function(add_vendor_test vendor library version headers)
  set(test Runtime${vendor}Test)
  add_library(StandIn${vendor} SHARED StandInDriver.cpp StandIn${vendor}.cpp)
  target_include_directories(StandIn${vendor} PUBLIC ${PROJECT_SOURCE_DIR}/runtime/include)
  set_target_properties(StandIn${vendor} PROPERTIES OUTPUT_NAME ${library}
    SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

  add_executable(${test} ${vendor}Test.cpp)
  target_link_libraries(${test} PRIVATE
    RuntimeGpuTests RuntimeTestSupport MlacRuntime StandIn${vendor})
  gtest_discover_tests(${test} TEST_PREFIX ${vendor}. PROPERTIES LABELS runtime)
  if(headers)
    target_sources(${test} PRIVATE ${vendor}DeclarationsTest.cpp)
    target_include_directories(${test} SYSTEM PRIVATE ${headers})
  else()
    add_test(NAME ${vendor}.Declarations.NeedTheVendorsHeaders COMMAND false)
    set_tests_properties(${vendor}.Declarations.NeedTheVendorsHeaders PROPERTIES DISABLED ON)
  endif()
endfunction()

add_vendor_test(Cuda cuda 1 ${MLAC_CUDA_INCLUDE_DIR})
add_vendor_test(Hip amdhip64 7 ${MLAC_HIP_INCLUDE_DIR})
target_compile_definitions(StandInHip PRIVATE MLAC_STAND_IN_HIP)
# The second leaves out the templates that overload hipMalloc.
target_compile_definitions(RuntimeHipTest PRIVATE
  __HIP_PLATFORM_AMD__ __HIP_DISABLE_CPP_FUNCTIONS__)

# Optimising these would take longer than running them.
foreach(target RuntimeTestSupport RuntimeGpuTests RuntimeTest RuntimeCudaTest RuntimeHipTest)
  target_compile_options(${target} PRIVATE -O0)
  add_dependencies(${target} TestKernels1 TestKernels2)
endforeach()

# Where mla-run goes on a machine whose first GPUs are an sm_90 and a gfx942.
function(add_placement_test name target expected)
  add_test(NAME MlaRun.${name}
    COMMAND mla-run ${PROJECT_SOURCE_DIR}/examples/deepseek_v32_prefill.mlir
            --shape q=0x1x576 --shape kv=0x1x576 --shape indices=0x1x0)
  set_tests_properties(MlaRun.${name} PROPERTIES
    ENVIRONMENT "LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR};MLAC_TARGET=${target}"
    PASS_REGULAR_EXPRESSION "^prefill for ${expected}" FAIL_REGULAR_EXPRESSION error)
endfunction()

add_placement_test(UsesTheGpusOwnTarget "" "sm_90a, on the GPU")
add_placement_test(RunsAnOlderTargetThroughPtx sm_80 "sm_80, on the GPU")
add_placement_test(FindsAnAmdGpu gfx942 "gfx942, on the GPU")
add_placement_test(SimulatesWhatNoGpuRuns sm_120a "sm_120a, in the simulator")

add_test(NAME Runtime.ExportsOnlyItsAPI
  COMMAND ${CMAKE_NM} --dynamic --defined-only --format=just-symbols $<TARGET_FILE:MlacRuntime>)
set_tests_properties(Runtime.ExportsOnlyItsAPI PROPERTIES
  PASS_REGULAR_EXPRESSION "^(mlac_[a-z_]+\n)+$")

add_executable(run_bundle ${PROJECT_SOURCE_DIR}/examples/run_bundle.c)
target_link_libraries(run_bundle PRIVATE MlacRuntime)
add_test(NAME Runtime.RunsTheCExample
  COMMAND sh -c [["$0" "$1" --target cpu -o prefill.mlab && "$2" prefill.mlab]]
          $<TARGET_FILE:mla-compile> ${PROJECT_SOURCE_DIR}/examples/deepseek_v32_prefill.mlir
          $<TARGET_FILE:run_bundle>)
# ln 100, with any GPU hidden.
set_tests_properties(Runtime.RunsTheCExample PROPERTIES
  PASS_REGULAR_EXPRESSION "^lse = 4\\.6052\n$" ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)
