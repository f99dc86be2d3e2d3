add_library(MlacCompilerCAPI SHARED Compiler.cpp Signals.cpp)
mlac_use_llvm(MlacCompilerCAPI)
target_link_libraries(MlacCompilerCAPI PRIVATE MlacCompiler)
mlac_export_c_api(MlacCompilerCAPI mlac_compiler)
# The precompiled header was built without the macro that CMake would add.
set_target_properties(MlacCompilerCAPI PROPERTIES DEFINE_SYMBOL "")

set(remove_file_on_signal
  _ZN4llvm3sys18RemoveFileOnSignalENS_9StringRefEPNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
set_source_files_properties(Signals.cpp PROPERTIES
  COMPILE_DEFINITIONS MLAC_REMOVE_FILE_ON_SIGNAL="${remove_file_on_signal}")
target_link_options(MlacCompilerCAPI PRIVATE
  LINKER:--wrap=${remove_file_on_signal} LINKER:--gc-sections LINKER:--as-needed)
