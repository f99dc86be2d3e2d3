add_mlac_library(MlacReference
  ArithOps.cpp
  AttentionOps.cpp
  Frame.cpp
  Interpreter.cpp
  MathOps.cpp
  ScalarOps.cpp
  Tensor.cpp
  ViewOps.cpp
  LINK MlacMLADialect MLIRFuncDialect)
