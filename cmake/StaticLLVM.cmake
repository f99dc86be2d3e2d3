# Finds LLVM, MLIR and lld 22 and makes their archives link without the shared
# libLLVM, so that the tools run on machines that have no LLVM.

find_program(MLAC_LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
execute_process(COMMAND ${MLAC_LLVM_CONFIG} --prefix
                OUTPUT_VARIABLE llvm_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(LLVM 22.1 REQUIRED CONFIG HINTS ${llvm_prefix})
find_package(MLIR REQUIRED CONFIG HINTS ${llvm_prefix})
find_package(LLD REQUIRED CONFIG HINTS ${llvm_prefix})

list(APPEND CMAKE_MODULE_PATH ${LLVM_CMAKE_DIR} ${MLIR_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})

function(mlac_replace_dependency target old)
  get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
  if(libraries MATCHES "(^|;)${old}(;|$)")
    list(FILTER libraries EXCLUDE REGEX "^${old}$")
    list(APPEND libraries ${ARGN})
    set_target_properties(${target} PROPERTIES
                          INTERFACE_LINK_LIBRARIES "${libraries}")
  endif()
endfunction()

# Linking both an archive and the shared library registers LLVM's options twice.
foreach(target ${MLIR_EXPORTED_TARGETS})
  mlac_replace_dependency(${target} LLVM LLVMSupport)
endforeach()
foreach(target lldCommon lldELF)
  mlac_replace_dependency(${target} LLVM LLVMLTO LLVMDTLTO LLVMOption
                          LLVMDebugInfoDWARF)
endforeach()

# Distributions link these in; nothing here uses them.
mlac_replace_dependency(LLVMExtensions Polly)
mlac_replace_dependency(LLVMSupport "[^;]*libz3[^;]*")
foreach(target LLVMSupport lldELF)
  mlac_replace_dependency(${target} zstd::libzstd_shared zstd::libzstd_static)
endforeach()

set(MLAC_BACK_ENDS ${LLVM_NATIVE_ARCH} AMDGPU NVPTX)

# lld initialises every back end that LLVM was built with. Empty stand-ins keep
# the unused ones out of the tools.
set(unused_back_ends ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM unused_back_ends ${MLAC_BACK_ENDS})
list(TRANSFORM unused_back_ends REPLACE ".+" "UNUSED_BACK_END(\\0)")
list(JOIN unused_back_ends " " unused_back_ends)
add_library(MlacLinkerStubs STATIC ${CMAKE_CURRENT_LIST_DIR}/LinkerStubs.cpp)
target_compile_definitions(MlacLinkerStubs PRIVATE
                           "MLAC_UNUSED_BACK_ENDS=${unused_back_ends}")
llvm_map_components_to_libnames(back_end_libraries ${MLAC_BACK_ENDS})
target_link_libraries(lldELF INTERFACE MlacLinkerStubs ${back_end_libraries})
