// Takes `mla_rt.call` through MLIR's own passes, down to a call of C code. See
// docs/embedding.md.

#ifndef MLAC_LIB_CALLS_CALLS_H
#define MLAC_LIB_CALLS_CALLS_H

#include "mlir/IR/DialectRegistry.h"

namespace mlac {

/// The function that lowered code calls. Whoever runs the code defines it:
///
///   void mlac_call_program(void *context, const char *program,
///                          mlac_value *arguments, size_t argumentCount,
///                          mlac_value *results, size_t resultCount);
///
/// It sets the arguments' devices, and fills in the `results`, whose memory
/// then belongs to the caller.
constexpr llvm::StringLiteral kCallProgram = "mlac_call_program";

/// The symbol whose address is the `context`. Whoever runs the code defines it
/// too, as any object that leads to the module's bundle.
constexpr llvm::StringLiteral kCallContext = "mlac_call_context";

/// Lets `one-shot-bufferize` turn a call's tensors into memrefs.
void registerCallBufferization(mlir::DialectRegistry &registry);

/// Lets `convert-to-llvm` turn a call on memrefs into one of `kCallProgram`.
void registerCallToLLVM(mlir::DialectRegistry &registry);

/// Registers the `mla_rt` dialect, and both of the above.
void registerCalls(mlir::DialectRegistry &registry);

} // namespace mlac

#endif // MLAC_LIB_CALLS_CALLS_H
