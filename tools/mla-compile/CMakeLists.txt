add_mlac_tool(mla-compile Inputs.cpp Listing.cpp Main.cpp
  LINK MlacCompiler MlacModel MlacRuntimeStatic)
target_compile_definitions(mla-compile PRIVATE MLAC_VERSION="${PROJECT_VERSION}")

# The Python package reads the named formats from this listing.
set(listing ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mlac_formats.json)
add_custom_command(TARGET mla-compile POST_BUILD
  COMMAND mla-compile --list-formats -o ${listing}
  BYPRODUCTS ${listing} VERBATIM)
