# Only the stable ABI is used, so any Python's headers serve every version.
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(STATUS "No Python headers (python3-dev): skipping the Python package")
  return()
endif()

include(${PROJECT_SOURCE_DIR}/cmake/DLPack.cmake)
mlac_find_dlpack(dlpack_include_dir ${PROJECT_BINARY_DIR})
if(NOT dlpack_include_dir)
  message(STATUS "No dlpack/dlpack.h of version 1.3 or later (pip install "
                 "apache-tvm-ffi): skipping the Python package")
  return()
endif()

add_library(MlacPython MODULE Binding.cpp Module.cpp PyTorch.cpp)
target_compile_definitions(MlacPython PRIVATE Py_LIMITED_API=0x030A0000)
target_include_directories(MlacPython SYSTEM PRIVATE ${dlpack_include_dir})
target_link_libraries(MlacPython PRIVATE MlacRuntime Python::Module)
set_target_properties(MlacPython PROPERTIES
  OUTPUT_NAME mlac_python PREFIX "" CXX_VISIBILITY_PRESET hidden
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
