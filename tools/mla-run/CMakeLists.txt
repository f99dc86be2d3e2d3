add_mlac_library(MlacRunFlags Flags.cpp LINK MlacHarness)

add_mlac_tool(mla-run Main.cpp LINK MlacRunFlags)
target_compile_definitions(mla-run PRIVATE MLAC_VERSION="${PROJECT_VERSION}")
