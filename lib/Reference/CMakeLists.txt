add_mlac_library(MlacReference
  ArithOps.cpp
  AttentionOps.cpp
  Combine.cpp
  Frame.cpp
  Interpreter.cpp
  MathOps.cpp
  ScalarOps.cpp
  Softmax.cpp
  Storage.cpp
  StorageOps.cpp
  Tensor.cpp
  ViewOps.cpp
  LINK MlacMLADialect MLIRFuncDialect)
