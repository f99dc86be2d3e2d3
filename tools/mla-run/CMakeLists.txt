add_mlac_library(MlacRunData
  Check.cpp
  Comparison.cpp
  Inputs.cpp
  PlanSizes.cpp
  RandomRows.cpp
  RandomTensor.cpp
  TensorFile.cpp
  Uses.cpp
  LINK MlacReference MlacSupport MlacTileDialect MLIRMemRefDialect MLIRAsmParser)

add_mlac_library(MlacRun
  Call.cpp
  Flags.cpp
  Loader.cpp
  LINK MlacCompiler MlacRunData MlacRuntimeStatic)

add_mlac_tool(mla-run Driver.cpp Main.cpp LINK MlacRun)
target_compile_definitions(mla-run PRIVATE MLAC_VERSION="${PROJECT_VERSION}")
