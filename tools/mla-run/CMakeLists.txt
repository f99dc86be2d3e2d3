add_mlac_library(MlacRunData
  Comparison.cpp
  Inputs.cpp
  RandomTensor.cpp
  TensorFile.cpp
  Uses.cpp
  LINK MlacReference MlacSupport MLIRAsmParser)

add_mlac_tool(mla-run
  Call.cpp
  Driver.cpp
  Loader.cpp
  Main.cpp
  LINK MlacCompiler MlacRunData MlacRuntimeStatic)
