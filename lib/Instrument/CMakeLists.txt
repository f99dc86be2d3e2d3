# It is installed as mlac::Simulator.
add_mlac_library(MlacSimulator
  Atomics.cpp
  InlineAssembly.cpp
  LockStep.cpp
  MemoryChecks.cpp
  PtxParser.cpp
  Retarget.cpp
  SiteBuilder.cpp
  LINK MlacHostCode LLVMAnalysis LLVMCore LLVMTransformUtils)
