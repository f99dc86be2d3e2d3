add_mlac_tool(ReferenceTest
  AttentionTest.cpp OnlineReduceTest.cpp RowTest.cpp ScalarTest.cpp StorageTest.cpp
  TensorTest.cpp ViewTest.cpp
  LINK MlacReference MLIRParser GTest::gmock_main)
gtest_discover_tests(ReferenceTest)
