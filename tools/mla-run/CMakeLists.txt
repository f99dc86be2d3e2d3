add_mlac_library(MlacRunCommand Command.cpp Flags.cpp LINK MlacHarness)
target_compile_definitions(MlacRunCommand PRIVATE MLAC_VERSION="${PROJECT_VERSION}")

add_mlac_tool(mla-run Main.cpp LINK MlacRunCommand)
