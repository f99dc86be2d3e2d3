// Serves `.mlir` files to editors, over the Language Server Protocol.

#include "lib/Calls/Calls.h"
#include "lib/Compiler/Compiler.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlac::registerDialects(registry);
  mlac::registerCalls(registry);
  return mlir::failed(mlir::MlirLspServerMain(argc, argv, registry));
}
