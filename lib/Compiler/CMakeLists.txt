add_mlac_library(MlacCompiler
  BundleWriter.cpp
  Compiler.cpp
  Manifest.cpp
  Parse.cpp
  Plans.cpp
  Report.cpp
  UserSchedules.cpp
  LINK MlacPasses MlacSimulator MLIRBufferizationDialect
       MLIRBuiltinToLLVMIRTranslation MLIRLinalgDialect
       MLIRLLVMIRTransforms MLIRLLVMToLLVMIRTranslation
       MLIRNVVMToLLVMIRTranslation MLIRROCDLToLLVMIRTranslation
       MLIRTargetLLVMIRExport)
