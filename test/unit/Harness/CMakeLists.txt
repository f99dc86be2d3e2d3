add_mlac_tool(ComparisonTest ComparisonTest.cpp
  LINK MlacHarnessData GTest::gmock_main)
gtest_discover_tests(ComparisonTest)

add_mlac_tool(CheckTest CheckTest.cpp LINK MlacHarnessData MLIRParser GTest::gmock_main)
gtest_discover_tests(CheckTest)
