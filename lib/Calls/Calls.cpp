#include "lib/Calls/Calls.h"

#include "dialect/Runtime/Runtime.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

void mlac::registerCalls(mlir::DialectRegistry &registry) {
  // Its `to_tensor` is how a function reads a cache that it has written.
  registry.insert<mlir::bufferization::BufferizationDialect>();
  registry.insert<rt::RuntimeDialect>();
  registerCallBufferization(registry);
  registerCallToLLVM(registry);
}
