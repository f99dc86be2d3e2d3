add_mlac_tool(SimulatorTest
  AsyncCopyTest.cpp
  BarrierTest.cpp
  ClusterTest.cpp
  ConversionTest.cpp
  CounterTest.cpp
  DirectLoadTest.cpp
  Fp8ProductTest.cpp
  GatherTest.cpp
  GlobalRaceTest.cpp
  Kernel.cpp
  LaunchTest.cpp
  MfmaTest.cpp
  MmaTest.cpp
  NarrowMfmaTest.cpp
  NarrowingTest.cpp
  Tcgen05.cpp
  TensorMemoryTest.cpp
  TensorMmaTest.cpp
  TensorOrderTest.cpp
  WarpTest.cpp
  WaveTest.cpp
  WgmmaTest.cpp
  LINK MlacSimulator MlacSimulatorCalls LLVMAsmParser MLIRIR GTest::gmock_main)
gtest_discover_tests(SimulatorTest)

# The simulator throws, and code that includes LLVM is built without exceptions.
add_library(MlacSimulatorCalls STATIC TryRun.cpp)
target_link_libraries(MlacSimulatorCalls PRIVATE MlacSimulatorRuntime)
