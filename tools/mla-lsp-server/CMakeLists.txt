add_mlac_tool(mla-lsp-server Main.cpp
  LINK MlacCalls MlacCompiler MLIRLspServerLib LLVMSupportLSP)
