# Defaults that must be set before project(). Each yields to the user's choice.
#
# clang with a precompiled header builds a file that includes MLIR in about a
# second, against 25 without.

find_program(MLAC_CLANG clang-22)
find_program(MLAC_CLANGXX clang++-22)
if(MLAC_CLANGXX AND NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  set(CMAKE_C_COMPILER ${MLAC_CLANG})
  set(CMAKE_CXX_COMPILER ${MLAC_CLANGXX})
  add_link_options(-fuse-ld=lld)
endif()

find_program(MLAC_CCACHE ccache)
if(MLAC_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      ${MLAC_CCACHE})
endif()

set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
# Assertions stay on: they cost little beside LLVM's own code generation.
set(CMAKE_CXX_FLAGS_RELEASE "-O2" CACHE STRING "Flags of release builds")
