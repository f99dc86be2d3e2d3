add_mlac_library(MlacModel
  Formats.cpp
  KernelName.cpp
  ModelConfig.cpp
  ModelKernels.cpp
  ProgramWriter.cpp
  StockKernels.cpp
  LINK MlacSupport)
