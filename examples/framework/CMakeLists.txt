# A small framework compiler that embeds mlac. See docs/embedding.md.
#
#   cmake -S examples/framework -B /tmp/framework -DCMAKE_PREFIX_PATH=<mlac's prefix>
#   cmake --build /tmp/framework
#   /tmp/framework/nn-run examples/framework/model.mlir

cmake_minimum_required(VERSION 3.25)
project(nn LANGUAGES C CXX)

# This compiler links the shared MLIR, so mlac must too.
set(MLIR_LINK_MLIR_DYLIB ON)
find_package(mlac 0.1 REQUIRED)

list(APPEND CMAKE_MODULE_PATH ${LLVM_CMAKE_DIR} ${MLIR_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})

set(LLVM_TARGET_DEFINITIONS NN.td)
mlir_tablegen(Dialect.h.inc -gen-dialect-decls)
mlir_tablegen(Dialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(Ops.h.inc -gen-op-decls)
mlir_tablegen(Ops.cpp.inc -gen-op-defs)

add_executable(nn-run Call.cpp Main.cpp NN.cpp ${TABLEGEN_OUTPUT})
target_link_libraries(nn-run PRIVATE mlac::Calls mlac::Compiler mlac::Runtime MLIR LLVM)
