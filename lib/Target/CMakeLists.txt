add_mlac_library(MlacTarget
  BackEnd.cpp
  GpuTarget.cpp
  Target.cpp
  CPU/CpuTarget.cpp
  NVIDIA/Barriers.cpp
  NVIDIA/Chips.cpp
  NVIDIA/CodeGen.cpp
  NVIDIA/InlinePtx.cpp
  NVIDIA/Moves.cpp
  NVIDIA/Threads.cpp
  NVIDIA/Wgmma.cpp
  LINK MlacHostCode MlacLayout MlacSupport MLIRNVVMDialect LLVMNVPTXCodeGen
       LLVMNVPTXDesc LLVMNVPTXInfo LLVMPasses)
