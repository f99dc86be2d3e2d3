add_mlac_tool(mla-opt Files.cpp Main.cpp Names.cpp LINK MlacCalls MlacCompiler MLIROptLib)
