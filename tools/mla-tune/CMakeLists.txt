add_mlac_library(MlacTuneCommand Command.cpp LINK MlacRunCommand MlacTune)
target_compile_definitions(MlacTuneCommand PRIVATE MLAC_VERSION="${PROJECT_VERSION}")

add_mlac_tool(mla-tune Main.cpp LINK MlacTuneCommand)

# mla-compile, mla-run and mla-tune in one binary, which only the wheel builds.
add_mlac_tool(mla-wheel-tools WheelMain.cpp $<TARGET_OBJECTS:mla-compile> LINK MlacTuneCommand)
target_link_options(mla-wheel-tools PRIVATE LINKER:--wrap=main)
set_target_properties(mla-wheel-tools PROPERTIES EXCLUDE_FROM_ALL ON)
