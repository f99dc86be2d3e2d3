# How the compiler's libraries and tools are declared.

# Every target that includes LLVM or MLIR shares these flags and one
# precompiled header.
add_library(MlacFlags INTERFACE)
target_compile_options(MlacFlags INTERFACE
  -fno-exceptions -fvisibility-inlines-hidden -ffunction-sections
  $<$<CONFIG:Release>:-O1>
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-fpch-instantiate-templates -Xclang -fno-pch-timestamp>")

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(MlacPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(MlacPrecompiled PRIVATE MlacFlags)
target_precompile_headers(MlacPrecompiled PRIVATE
                          ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)

# Builds every header that TableGen writes.
add_custom_target(mlac-headers)

function(mlac_use_llvm name)
  target_link_libraries(${name} PRIVATE MlacFlags)
  target_precompile_headers(${name} REUSE_FROM MlacPrecompiled)
  add_dependencies(${name} mlac-headers)
endfunction()

# add_mlac_library(name source... LINK library...)
function(add_mlac_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  mlac_use_llvm(${name})
endfunction()

# add_mlac_tool(name source... LINK library...)
function(add_mlac_tool name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${ARG_LINK})
  target_link_options(${name} PRIVATE LINKER:--gc-sections LINKER:--as-needed)
  # The precompiled header is built with -fPIC, and clang refuses it under -fPIE.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${name} PRIVATE -fPIC)
  mlac_use_llvm(${name})
endfunction()

# mlac_tablegen(file.td output flag [output flag]...) writes headers beside the
# current binary directory's other outputs.
function(mlac_tablegen source)
  set(LLVM_TARGET_DEFINITIONS ${source})
  set(pairs ${ARGN})
  while(pairs)
    list(POP_FRONT pairs output flags)
    separate_arguments(flags)
    mlir_tablegen(${output} ${flags})
  endwhile()
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  string(MAKE_C_IDENTIFIER ${name} name)
  add_custom_target(${name} DEPENDS ${TABLEGEN_OUTPUT})
  add_dependencies(mlac-headers ${name})
endfunction()

# mlac_embed(output file...) writes the files' {path, text} pairs, as a C++
# initializer list, to the current binary directory.
function(mlac_embed output)
  set(pairs)
  foreach(file ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${file})
    file(READ ${file} text)
    string(APPEND pairs "{\"${path}\", R\"mlir(${text})mlir\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "@pairs@" @ONLY)
endfunction()

# Makes a shared library export the C functions named mlac_*, and nothing else.
function(mlac_export_c_api name file)
  set(exports ${PROJECT_SOURCE_DIR}/runtime/exports.map)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${file} LINK_DEPENDS ${exports})
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports})
  # A sanitized library leaves the sanitizers' functions to the program.
  if(NOT MLAC_SANITIZE)
    target_link_options(${name} PRIVATE LINKER:-z,defs)
  endif()
  target_include_directories(${name} PUBLIC
                             $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
endfunction()

# mlac_get_own_libraries(variable library...) lists those libraries, and all of
# ours that they need.
function(mlac_get_own_libraries variable)
  set(pending ${ARGN})
  set(found)
  while(pending)
    list(POP_FRONT pending library)
    if(library MATCHES "^Mlac" AND NOT library IN_LIST found)
      list(APPEND found ${library})
      get_property(needed TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND pending ${needed})
    endif()
  endwhile()
  set(${variable} ${found} PARENT_SCOPE)
endfunction()
