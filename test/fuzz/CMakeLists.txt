# See docs/internals/fuzzing.md.

find_package(ZLIB REQUIRED)

add_library(FuzzReplay OBJECT Replay.cpp)
# Every build compiles these, so that they cannot rot.
add_library(FuzzEngine OBJECT LibFuzzer.cpp Mutator.cpp)
# Coverage of the mutator would only mislead the fuzzer.
target_compile_options(FuzzEngine PRIVATE -fno-sanitize=all)

add_mlac_library(FuzzRoundTrip RoundTrip.cpp LINK MlacTileDialect)

add_executable(BundleFuzzer BundleFuzzer.cpp)
target_link_libraries(BundleFuzzer PRIVATE MlacRuntimeStatic ZLIB::ZLIB)
add_mlac_tool(ModelConfigFuzzer ModelConfigFuzzer.cpp LINK MlacModel)
add_mlac_tool(PresetsFuzzer PresetsFuzzer.cpp LINK FuzzRoundTrip)
add_mlac_tool(SyntaxFuzzer SyntaxFuzzer.cpp LINK FuzzRoundTrip)
add_mlac_tool(TensorFileFuzzer TensorFileFuzzer.cpp LINK MlacHarnessData)

foreach(name Bundle ModelConfig Presets Syntax TensorFile)
  set_target_properties(${name}Fuzzer PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(MLAC_FUZZ)
    target_link_libraries(${name}Fuzzer PRIVATE FuzzEngine)
    target_link_options(${name}Fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${name}Fuzzer PRIVATE FuzzReplay)
    add_test(NAME Replay.${name}
      COMMAND ${name}Fuzzer ${CMAKE_CURRENT_SOURCE_DIR}/Inputs/${name})
  endif()
endforeach()

if(NOT MLAC_FUZZ)
  set_tests_properties(Replay.Bundle PROPERTIES LABELS runtime)
endif()
