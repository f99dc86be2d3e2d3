// The programs of one run: the user's files, and stock kernels.

#ifndef MLAC_TOOLS_MLA_COMPILE_INPUTS_H
#define MLAC_TOOLS_MLA_COMPILE_INPUTS_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/SourceMgr.h"

namespace mlac::compile {

/// The text of the buffers, and then that of the stock kernels.
std::string printAll(const llvm::SourceMgr &sources, mlir::ModuleOp kernels);

/// Parses each buffer alone. Returns one module with all that they define,
/// followed by a copy of the stock kernels, or null if any of it is invalid.
mlir::OwningOpRef<mlir::ModuleOp> joinAll(const llvm::SourceMgr &sources,
                                          mlir::ModuleOp kernels);

} // namespace mlac::compile

#endif // MLAC_TOOLS_MLA_COMPILE_INPUTS_H
