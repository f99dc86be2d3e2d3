add_mlac_library(MlacHarnessData
  AxisGroups.cpp
  Check.cpp
  Comparison.cpp
  Inputs.cpp
  PlanSizes.cpp
  RandomRows.cpp
  RandomTensor.cpp
  TensorFile.cpp
  Uses.cpp
  LINK MlacReference MlacSupport MlacTileDialect MLIRMemRefDialect MLIRAsmParser)

add_mlac_library(MlacHarness
  Call.cpp
  Driver.cpp
  Loader.cpp
  Timeline.cpp
  LINK MlacCompiler MlacHarnessData MlacRuntimeStatic)
