add_mlac_library(MlacCalls Bufferize.cpp Calls.cpp ToLLVM.cpp
  LINK MlacRuntimeDialect MLIRBufferizationDialect MLIRLLVMCommonConversion
       MLIRLLVMDialect)
target_include_directories(MlacCalls PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
