add_mlac_tool(ReferenceTest
  AttentionTest.cpp ScalarTest.cpp StorageTest.cpp ViewTest.cpp
  LINK MlacReference MLIRParser GTest::gmock_main)
gtest_discover_tests(ReferenceTest)
