find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

# Two builds, so that a test can tell which object it got.
foreach(version 1 2)
  add_library(TestKernels${version} MODULE TestKernels.cpp)
  target_compile_definitions(TestKernels${version} PRIVATE VERSION=${version})
endforeach()

# A program that links it gets it from dlopen too, in place of a real driver.
add_library(StandInDriver SHARED StandInDriver.cpp)
target_include_directories(StandInDriver PUBLIC ${PROJECT_SOURCE_DIR}/runtime/include)
set_target_properties(StandInDriver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(TestKernels1 TestKernels2 StandInDriver PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(RuntimeTestSupport OBJECT CountingAllocator.cpp TestBundle.cpp)
target_compile_definitions(RuntimeTestSupport PRIVATE
  TEST_KERNELS_1="$<TARGET_FILE:TestKernels1>"
  TEST_KERNELS_2="$<TARGET_FILE:TestKernels2>")
target_include_directories(RuntimeTestSupport PUBLIC ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(RuntimeTestSupport PUBLIC
  GTest::gmock_main nlohmann_json::nlohmann_json ZLIB::ZLIB)

add_executable(RuntimeTest
  BundleTest.cpp HostTest.cpp OperandsTest.cpp PlanTest.cpp SimulatedTest.cpp)
target_link_libraries(RuntimeTest PRIVATE RuntimeTestSupport MlacRuntimeObjects)

add_executable(RuntimeCudaTest CudaTest.cpp)
target_link_libraries(RuntimeCudaTest PRIVATE RuntimeTestSupport MlacRuntime StandInDriver)

find_path(MLAC_CUDA_INCLUDE_DIR cuda.h
  PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(MLAC_CUDA_INCLUDE_DIR)
  target_sources(RuntimeCudaTest PRIVATE DriverDeclarationsTest.cpp)
  target_include_directories(RuntimeCudaTest SYSTEM PRIVATE ${MLAC_CUDA_INCLUDE_DIR})
endif()

# Optimising these would take longer than running them.
foreach(target RuntimeTestSupport RuntimeTest RuntimeCudaTest)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
foreach(target RuntimeTest RuntimeCudaTest)
  add_dependencies(${target} TestKernels1 TestKernels2)
  gtest_discover_tests(${target})
endforeach()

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
