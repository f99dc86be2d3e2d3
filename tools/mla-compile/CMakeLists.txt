add_mlac_tool(mla-compile Main.cpp LINK MlacCompiler)
target_compile_definitions(mla-compile PRIVATE MLAC_VERSION="${PROJECT_VERSION}")
