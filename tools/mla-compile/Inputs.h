// The programs of one run: the user's files, and stock kernels.

#ifndef MLAC_TOOLS_MLA_COMPILE_INPUTS_H
#define MLAC_TOOLS_MLA_COMPILE_INPUTS_H

#include "lib/Model/StockKernels.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/SourceMgr.h"

namespace mlac::compile {

/// Adds each one's text as a buffer, once. With `batchInvariant`, attention
/// gets the name that callers in that mode look for.
llvm::Error addKernels(llvm::ArrayRef<model::StockKernel> kernels,
                       bool batchInvariant, llvm::SourceMgr &sources);

/// The buffers, one after another.
std::string joinText(const llvm::SourceMgr &sources);

/// Parses each buffer alone, and puts all that they define in one module.
mlir::OwningOpRef<mlir::ModuleOp> parseAll(const llvm::SourceMgr &sources,
                                           mlir::MLIRContext &context);

} // namespace mlac::compile

#endif // MLAC_TOOLS_MLA_COMPILE_INPUTS_H
