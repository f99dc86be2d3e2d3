# Puts the tools and the runtime into the wheel. They come from the
# build directory that MLAC_BUILD_DIR names, whose configuration is left as it
# is, or else from a fresh one.

cmake_minimum_required(VERSION 3.25)
project(mlac_wheel LANGUAGES NONE)

cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
if("$ENV{MLAC_BUILD_DIR}" STREQUAL "")
  set(native ${PROJECT_BINARY_DIR}/native)
else()
  file(REAL_PATH $ENV{MLAC_BUILD_DIR} native BASE_DIRECTORY ${root})
endif()

# pip deletes its build environment, and an existing build directory may have no
# dlpack.h, so the build directory gets a copy.
include(${root}/cmake/DLPack.cmake)
mlac_find_dlpack(dlpack_include_dir ${native})
if(dlpack_include_dir AND NOT EXISTS ${native}/from_pip)
  file(COPY ${dlpack_include_dir}/dlpack DESTINATION ${native}/from_pip/include)
endif()

if("$ENV{MLAC_BUILD_DIR}" STREQUAL "")
  execute_process(
    COMMAND ${CMAKE_COMMAND} -S ${root} -B ${native} -G ${CMAKE_GENERATOR}
            -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DMLAC_BUILD_TESTS=OFF
            -DPython_EXECUTABLE=${Python_EXECUTABLE}
    COMMAND_ERROR_IS_FATAL ANY)
endif()

find_program(MLAC_STRIP NAMES strip llvm-strip-22 REQUIRED)
add_custom_target(binaries ALL
  COMMAND ${CMAKE_COMMAND} --build ${native} --target mla-compile mla-wheel-tools MlacPython
  COMMAND ${MLAC_STRIP} -o mla-compile ${native}/bin/mla-wheel-tools
  COMMAND ${MLAC_STRIP} -o libmlac_runtime.so ${native}/lib/libmlac_runtime.so
  COMMAND ${MLAC_STRIP} -o mlac_python.so ${native}/lib/mlac_python.so
  USES_TERMINAL VERBATIM)

install(PROGRAMS ${PROJECT_BINARY_DIR}/mla-compile DESTINATION mlac/bin)
install(PROGRAMS ${PROJECT_BINARY_DIR}/libmlac_runtime.so
                 ${PROJECT_BINARY_DIR}/mlac_python.so DESTINATION mlac/lib)
install(FILES ${native}/lib/mlac_formats.json DESTINATION mlac/lib)
foreach(command mla-compile mla-run mla-tune)
  install(PROGRAMS mla_command.py RENAME ${command} DESTINATION ${SKBUILD_SCRIPTS_DIR})
endforeach()
