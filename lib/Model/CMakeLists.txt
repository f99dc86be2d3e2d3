file(GLOB formats CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/formats/*.mlir)
mlac_embed(Formats.inc ${formats})
file(GLOB models CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/models/*.mlir)
mlac_embed(Models.inc ${models})

add_mlac_library(MlacModel
  CacheArguments.cpp
  CacheDeclaration.cpp
  ConfigFields.cpp
  Definitions.cpp
  FormatListing.cpp
  Formats.cpp
  KernelBuilder.cpp
  KernelName.cpp
  KernelSets.cpp
  ModelConfig.cpp
  ModelKernels.cpp
  ModelReaders.cpp
  StockKernels.cpp
  UnreadFields.cpp
  LINK MlacMLADialect MlacSupport MLIRArithDialect MLIRFuncDialect)
