add_mlac_library(MlacSupport Emitter.cpp
  LINK MLIRArithDialect MLIRLLVMDialect MLIRSCFDialect MLIRVectorDialect)
