mlac_tablegen(Tile.td
  Dialect.h.inc -gen-dialect-decls
  Dialect.cpp.inc -gen-dialect-defs
  Enums.h.inc -gen-enum-decls
  Enums.cpp.inc -gen-enum-defs
  Attrs.h.inc "-gen-attrdef-decls -attrdefs-dialect=mla_tile"
  Attrs.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=mla_tile"
  Types.h.inc "-gen-typedef-decls -typedefs-dialect=mla_tile"
  Types.cpp.inc "-gen-typedef-defs -typedefs-dialect=mla_tile"
  Ops.h.inc -gen-op-decls
  Ops.cpp.inc -gen-op-defs)

add_mlac_library(MlacTileDialect
  AtomicOps.cpp
  ChannelOps.cpp
  CodeOps.cpp
  ComputeOps.cpp
  Dialect.cpp
  KernelOps.cpp
  Layouts.cpp
  MemoryOps.cpp
  PlanOps.cpp
  ProductOps.cpp
  Schedule.cpp
  WorkOps.cpp
  LINK MlacLayout MlacMLADialect MlacSupport MLIRFunctionInterfaces MLIRIR
       MLIRInferTypeOpInterface MLIRLLVMDialect MLIRSideEffectInterfaces)
