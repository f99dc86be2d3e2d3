add_mlac_tool(mla-compile Inputs.cpp Listing.cpp Main.cpp
  LINK MlacCompiler MlacModel MlacRuntimeStatic)
target_compile_definitions(mla-compile PRIVATE MLAC_VERSION="${PROJECT_VERSION}")
