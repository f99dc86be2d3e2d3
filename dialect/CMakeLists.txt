add_subdirectory(MLA)
add_subdirectory(Tile)
