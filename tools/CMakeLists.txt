add_subdirectory(mla-compile)
add_subdirectory(mla-lsp-server)
add_subdirectory(mla-opt)
add_subdirectory(mla-run)
add_subdirectory(mla-tune)

# A plugin shares its host's copy of MLIR, so that must be a shared library.
if(TARGET MLIR AND LLVM_LINK_LLVM_DYLIB)
  add_subdirectory(mlir-opt-plugin)
endif()
