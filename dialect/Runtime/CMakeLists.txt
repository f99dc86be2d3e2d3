mlac_tablegen(Runtime.td
  Dialect.h.inc -gen-dialect-decls
  Dialect.cpp.inc -gen-dialect-defs
  Ops.h.inc -gen-op-decls
  Ops.cpp.inc -gen-op-defs)

add_mlac_library(MlacRuntimeDialect Runtime.cpp LINK MLIRIR MLIRSideEffectInterfaces)
target_include_directories(MlacRuntimeDialect PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
