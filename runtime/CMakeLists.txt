add_subdirectory(Simulator)

find_package(nlohmann_json 3.10 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# All of the runtime but the simulator.
add_library(MlacRuntimeObjects OBJECT
  Bundle.cpp
  CAPI.cpp
  Callable.cpp
  Choice.cpp
  Container.cpp
  Device.cpp
  Expression.cpp
  LinearEquation.cpp
  Manifest.cpp
  Operands.cpp
  Overlap.cpp
  GPU/CudaDevice.cpp
  GPU/Driver.cpp
  GPU/GpuDevice.cpp
  GPU/HipDevice.cpp
  Host/HostDevice.cpp
  Host/SharedLibrary.cpp
  Host/SimulatedModule.cpp
  Host/ThreadPool.cpp)
set_target_properties(MlacRuntimeObjects PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(MlacRuntimeObjects PUBLIC include)
target_link_libraries(MlacRuntimeObjects PRIVATE
  nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB ${CMAKE_DL_LIBS})

add_library(MlacRuntime SHARED)
add_library(MlacRuntimeStatic STATIC)
foreach(library MlacRuntime MlacRuntimeStatic)
  target_link_libraries(${library} PRIVATE MlacRuntimeObjects MlacSimulatorRuntime)
endforeach()
target_include_directories(MlacRuntimeStatic PUBLIC include)

mlac_export_c_api(MlacRuntime mlac_runtime)
# The pool's threads never leave the library's code, so it is never unloaded.
target_link_options(MlacRuntime PRIVATE LINKER:-z,nodelete)
