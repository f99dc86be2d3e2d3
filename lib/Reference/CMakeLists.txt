add_mlac_library(MlacReference
  ArithOps.cpp
  AttentionOps.cpp
  Combine.cpp
  Frame.cpp
  IndexScores.cpp
  Interpreter.cpp
  MathOps.cpp
  Queries.cpp
  ScalarOps.cpp
  Softmax.cpp
  Storage.cpp
  StorageOps.cpp
  Tensor.cpp
  TopK.cpp
  ViewOps.cpp
  LINK MlacMLADialect MLIRFuncDialect)
