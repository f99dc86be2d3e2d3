add_subdirectory(MLA)
add_subdirectory(Runtime)
add_subdirectory(Tile)
