// Stand-ins for what lld refers to and a compiler that embeds it does not want.

#include "llvm/Plugins/PassPlugin.h"

#define UNUSED_BACK_END(NAME)                                                  \
  extern "C" void LLVMInitialize##NAME##Target() {}                            \
  extern "C" void LLVMInitialize##NAME##TargetInfo() {}                        \
  extern "C" void LLVMInitialize##NAME##TargetMC() {}                          \
  extern "C" void LLVMInitialize##NAME##AsmPrinter() {}                        \
  extern "C" void LLVMInitialize##NAME##AsmParser() {}
MLAC_UNUSED_BACK_ENDS

/// Only link-time optimisation asks for it.
llvm::PassPluginLibraryInfo getPollyPluginInfo() { return {}; }
