add_subdirectory(mla-compile)
add_subdirectory(mla-opt)
add_subdirectory(mla-run)
