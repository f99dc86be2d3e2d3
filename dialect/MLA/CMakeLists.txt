mlac_tablegen(MLA.td
  Dialect.h.inc -gen-dialect-decls
  Dialect.cpp.inc -gen-dialect-defs
  Enums.h.inc -gen-enum-decls
  Enums.cpp.inc -gen-enum-defs
  Attrs.h.inc "-gen-attrdef-decls -attrdefs-dialect=mla"
  Attrs.cpp.inc "-gen-attrdef-defs -attrdefs-dialect=mla"
  Types.h.inc "-gen-typedef-decls -typedefs-dialect=mla"
  Types.cpp.inc "-gen-typedef-defs -typedefs-dialect=mla"
  Ops.h.inc -gen-op-decls
  Ops.cpp.inc -gen-op-defs)
mlac_tablegen(Reader.td
  Reader.h.inc -gen-op-interface-decls
  Reader.cpp.inc -gen-op-interface-defs)

add_mlac_library(MlacMLADialect
  AttentionOps.cpp
  Cache.cpp
  Dialect.cpp
  Format.cpp
  IndexOps.cpp
  OnlineReduceOps.cpp
  Reader.cpp
  RowOps.cpp
  RowProgram.cpp
  Scores.cpp
  Shapes.cpp
  Signature.cpp
  SoftmaxOps.cpp
  StorageOps.cpp
  ViewOps.cpp
  LINK MLIRArithDialect MLIRFunctionInterfaces MLIRIR MLIRInferTypeOpInterface MLIRMathDialect
       MLIRSCFDialect MLIRSideEffectInterfaces MLIRTensorDialect)
