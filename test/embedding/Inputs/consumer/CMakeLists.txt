# Compiles a program for gfx942 in each way that the package offers.

cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

find_package(mlac REQUIRED COMPONENTS CAPI Tools)
# A second search adds to the first.
find_package(mlac REQUIRED)

add_executable(from_c from_c.c)
target_link_libraries(from_c PRIVATE mlac::CompilerCAPI)

add_executable(from_cxx FromCxx.cpp)
target_link_libraries(from_cxx PRIVATE mlac::Compiler)

add_custom_target(from_tool ALL
  COMMAND mlac::mla-compile ${PROGRAM} --target gfx942 -o from_tool.mlab)
