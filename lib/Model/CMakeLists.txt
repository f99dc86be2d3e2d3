add_mlac_library(MlacModel
  ConfigFields.cpp
  Formats.cpp
  KernelName.cpp
  ModelConfig.cpp
  ModelKernels.cpp
  ProgramWriter.cpp
  StockKernels.cpp
  UnreadFields.cpp
  LINK MlacSupport)
