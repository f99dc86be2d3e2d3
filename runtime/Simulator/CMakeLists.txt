add_library(MlacSimulatorRuntime STATIC
  Block.cpp
  Cluster.cpp
  Fiber.cpp
  GlobalAtomics.cpp
  GlobalHistory.cpp
  GlobalMemory.cpp
  GlobalOrder.cpp
  Model.cpp
  SharedMemory.cpp
  Simulator.cpp
  SparseClock.cpp
  Thread.cpp
  Timer.cpp
  Traps.cpp
  amd/Arithmetic.cpp
  amd/Barrier.cpp
  amd/Conversion.cpp
  amd/Counters.cpp
  amd/CrossLane.cpp
  amd/DirectLoad.cpp
  amd/Mfma.cpp
  amd/Registers.cpp
  amd/ScaledMfma.cpp
  amd/TransposedRead.cpp
  nvidia/Accumulators.cpp
  nvidia/Arithmetic.cpp
  nvidia/AsyncCopy.cpp
  nvidia/Barrier.cpp
  nvidia/ClusterBarrier.cpp
  nvidia/Conversion.cpp
  nvidia/Fp8Sum.cpp
  nvidia/MBarrier.cpp
  nvidia/MBarriers.cpp
  nvidia/MatrixDescriptor.cpp
  nvidia/MatrixMove.cpp
  nvidia/Mma.cpp
  nvidia/Reduction.cpp
  nvidia/Registers.cpp
  nvidia/RemoteMemory.cpp
  nvidia/TensorCopy.cpp
  nvidia/Warp.cpp
  nvidia/Warpgroup.cpp
  nvidia/Wgmma.cpp
  nvidia/tcgen05/Allocation.cpp
  nvidia/tcgen05/InstructionDescriptor.cpp
  nvidia/tcgen05/Mma.cpp
  nvidia/tcgen05/Moves.cpp
  nvidia/tcgen05/Ordering.cpp
  nvidia/tcgen05/Synchronization.cpp
  nvidia/tcgen05/TensorMemory.cpp)
set_target_properties(MlacSimulatorRuntime PROPERTIES
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

find_package(Threads REQUIRED)
target_link_libraries(MlacSimulatorRuntime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# Its fibers switch stacks without telling AddressSanitizer.
if(MLAC_SANITIZE)
  target_compile_options(MlacSimulatorRuntime PRIVATE -fno-sanitize=all -O0)
endif()
