// The framework's dialect, and its lowering to `mla` ops.

#ifndef NN_NN_H
#define NN_NN_H

#include "mlir/IR/DialectRegistry.h"

namespace nn {

void registerDialect(mlir::DialectRegistry &registry);

/// Registers the pass `nn-to-mla`.
void registerLowering();

} // namespace nn

#endif // NN_NN_H
