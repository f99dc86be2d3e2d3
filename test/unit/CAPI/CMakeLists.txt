add_executable(CompilerCAPITest CompilerTest.cpp)
target_compile_options(CompilerCAPITest PRIVATE -O0)
# Like a server that has loaded Triton, it has another LLVM first in its scope.
if(LLVM_LINK_LLVM_DYLIB)
  target_link_options(CompilerCAPITest PRIVATE LINKER:--no-as-needed)
  target_link_libraries(CompilerCAPITest PRIVATE LLVM)
endif()
target_link_libraries(CompilerCAPITest PRIVATE MlacCompilerCAPI MlacRuntime GTest::gmock_main)
gtest_discover_tests(CompilerCAPITest)

add_test(NAME CompilerCAPI.ExportsOnlyItsAPI
  COMMAND ${CMAKE_NM} --dynamic --defined-only --format=just-symbols
          $<TARGET_FILE:MlacCompilerCAPI>)
set_tests_properties(CompilerCAPI.ExportsOnlyItsAPI PROPERTIES
  PASS_REGULAR_EXPRESSION "^(mlac_[a-z_]+\n)+$")

add_test(NAME CompilerCAPI.NeedsNoSharedLLVM
  COMMAND ${CMAKE_READELF} --dynamic $<TARGET_FILE:MlacCompilerCAPI>)
set_tests_properties(CompilerCAPI.NeedsNoSharedLLVM PROPERTIES
  PASS_REGULAR_EXPRESSION "libc\\.so" FAIL_REGULAR_EXPRESSION "lib(LLVM|MLIR)")
