add_subdirectory(fuzz)
add_subdirectory(unit)

# Builds the tests that have the label `runtime`. They need no MLIR.
add_custom_target(mlac-runtime-tests)
add_dependencies(mlac-runtime-tests BundleFuzzer RuntimeCudaTest RuntimeHipTest RuntimeTest)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
if(TARGET MlacPlugin)
  set(plugin ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libmlac_plugin.so)
endif()
get_directory_property(link_flags LINK_OPTIONS)
list(JOIN link_flags " " link_flags)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_custom_target(check-mlac-lit
  COMMAND Python3::Interpreter ${LLVM_TOOLS_BINARY_DIR}/lit -sv
          ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS ${MLAC_INSTALLED_TARGETS} StandInCuda
  USES_TERMINAL)
