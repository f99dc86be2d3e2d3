add_mlac_tool(mla-opt Files.cpp Main.cpp LINK MlacCalls MlacCompiler MLIROptLib)
