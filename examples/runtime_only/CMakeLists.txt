# Builds run_bundle.c against an installed runtime, with no LLVM on the machine.
#
#   cmake -S examples/runtime_only -B /tmp/runtime_only -DCMAKE_PREFIX_PATH=<mlac's prefix>
#   cmake --build /tmp/runtime_only
#   /tmp/runtime_only/run_bundle prefill.mlab

cmake_minimum_required(VERSION 3.25)
project(run_bundle LANGUAGES C)

find_package(mlac 0.1 REQUIRED COMPONENTS Runtime)

add_executable(run_bundle ../run_bundle.c)
target_link_libraries(run_bundle PRIVATE mlac::Runtime)
