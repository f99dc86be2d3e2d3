add_mlac_library(MlacSupport Emitter.cpp Source.cpp
  LINK MLIRArithDialect MLIRAsmParser MLIRLLVMDialect MLIRMathDialect MLIRParser
       MLIRSCFDialect MLIRVectorDialect)
