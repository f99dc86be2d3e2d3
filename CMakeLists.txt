cmake_minimum_required(VERSION 3.25)

include(cmake/PreferClang.cmake)
project(mlac VERSION 0.1.0 LANGUAGES C CXX)

option(MLAC_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(MLAC_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MLAC_FUZZ "Sanitize, and link the targets in test/fuzz with libFuzzer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers)
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR})

include(cmake/Sanitize.cmake)
include(cmake/StaticLLVM.cmake)
include(cmake/AddMlac.cmake)

add_subdirectory(dialect)
add_subdirectory(lib)
add_subdirectory(passes)
add_subdirectory(python/native)
add_subdirectory(runtime)
add_subdirectory(tools)

include(cmake/Install.cmake)

if(MLAC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
