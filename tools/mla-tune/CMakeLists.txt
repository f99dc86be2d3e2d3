add_mlac_library(MlacTune
  Build.cpp
  Command.cpp
  Driver.cpp
  ModelCalls.cpp
  Search.cpp
  Subject.cpp
  Timing.cpp
  Variations.cpp
  Workload.cpp
  LINK MlacModel MlacRun)
set_source_files_properties(Command.cpp PROPERTIES
  COMPILE_DEFINITIONS MLAC_VERSION="${PROJECT_VERSION}")

add_mlac_tool(mla-tune Main.cpp LINK MlacTune)

# mla-compile and mla-tune in one binary, which only the wheel builds.
add_mlac_tool(mla-wheel-tools WheelMain.cpp $<TARGET_OBJECTS:mla-compile> LINK MlacTune)
target_link_options(mla-wheel-tools PRIVATE LINKER:--wrap=main)
set_target_properties(mla-wheel-tools PROPERTIES EXCLUDE_FROM_ALL ON)
