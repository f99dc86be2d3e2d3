add_library(MlacPlugin MODULE Plugin.cpp)
mlac_use_llvm(MlacPlugin)
target_compile_definitions(MlacPlugin PRIVATE MLAC_VERSION="${PROJECT_VERSION}")
set_target_properties(MlacPlugin PROPERTIES OUTPUT_NAME mlac_plugin DEFINE_SYMBOL "")

# mlir-opt has loaded the shared MLIR and LLVM, and a second copy of either would
# clash. Naming our archives by file leaves out the archives that they link.
mlac_get_own_libraries(archives MlacCalls MlacPasses)
add_dependencies(MlacPlugin ${archives})
list(APPEND archives lldELF lldCommon)
list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>")
list(JOIN archives "," archives)
target_link_libraries(MlacPlugin PRIVATE
  "$<LINK_GROUP:RESCAN,${archives}>" $<TARGET_FILE:MLIR> $<TARGET_FILE:LLVM>
  ZLIB::ZLIB zstd::libzstd_shared)
target_link_options(MlacPlugin PRIVATE LINKER:-z,defs LINKER:--gc-sections
                    $<TARGET_PROPERTY:MlacHostCode,INTERFACE_LINK_OPTIONS>)
