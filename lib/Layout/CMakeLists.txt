add_mlac_library(MlacLayout SharedLayout.cpp ThreadLayout.cpp LINK LLVMSupport)
