add_subdirectory(unit)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_custom_target(check-mlac-lit
  COMMAND Python3::Interpreter ${LLVM_TOOLS_BINARY_DIR}/lit -sv
          ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS mla-compile mla-opt mla-run
  USES_TERMINAL)
