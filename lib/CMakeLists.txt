add_subdirectory(Layout)
add_subdirectory(Support)
add_subdirectory(Target)

add_subdirectory(CAPI)
add_subdirectory(Calls)
add_subdirectory(Compiler)
add_subdirectory(Harness)
add_subdirectory(Instrument)
add_subdirectory(Model)
add_subdirectory(Reference)
add_subdirectory(Tune)

add_mlac_library(MlacHostCode
  Target/BackEnd.cpp
  Target/CPU/HostBuiltins.cpp
  Target/CPU/HostCode.cpp
  Target/Tools.cpp
  LINK lldELF lldCommon LLVMObject LLVMPasses LLVMTarget)
# See keepOptions in Tools.cpp.
target_link_options(MlacHostCode INTERFACE
                    LINKER:--wrap=_ZN4llvm2cl25ResetAllOptionOccurrencesEv)
