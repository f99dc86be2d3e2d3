add_mlac_library(MlacSimulator
  InlineAssembly.cpp
  MemoryChecks.cpp
  PtxParser.cpp
  Retarget.cpp
  SiteBuilder.cpp
  LINK MlacHostCode LLVMAnalysis LLVMCore LLVMTransformUtils)
