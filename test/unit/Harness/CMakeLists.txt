add_mlac_tool(ComparisonTest ComparisonTest.cpp
  LINK MlacHarnessData GTest::gmock_main)
gtest_discover_tests(ComparisonTest)
