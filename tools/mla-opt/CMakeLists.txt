add_mlac_tool(mla-opt Main.cpp LINK MlacCalls MlacCompiler MLIROptLib)
