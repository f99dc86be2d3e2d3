add_mlac_library(MlacTune
  Build.cpp
  Driver.cpp
  ModelCalls.cpp
  Search.cpp
  Subject.cpp
  Timing.cpp
  Variations.cpp
  Workload.cpp
  LINK MlacHarness MlacModel)
