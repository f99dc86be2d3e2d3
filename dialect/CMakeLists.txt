add_subdirectory(MLA)
