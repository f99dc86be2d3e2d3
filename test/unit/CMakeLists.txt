find_package(GTest REQUIRED)

add_mlac_tool(HostCodeTest HostCodeTest.cpp
  LINK MlacHostCode LLVMAsmParser MLIRIR GTest::gmock_main)
gtest_discover_tests(HostCodeTest)

add_mlac_tool(LayoutTest LayoutTest.cpp LINK MlacLayout MLIRIR GTest::gmock_main)
gtest_discover_tests(LayoutTest)

add_mlac_tool(BackEndTest BackEndTest.cpp LINK MlacTarget LLVMAsmParser GTest::gmock_main)
gtest_discover_tests(BackEndTest)

add_subdirectory(CAPI)
add_subdirectory(Harness)
add_subdirectory(Reference)
add_subdirectory(Simulator)
add_subdirectory(runtime)
