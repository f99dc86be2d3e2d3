// Reading `.mlir` files as people save them, and writing what comes of them.

#ifndef MLAC_LIB_SUPPORT_SOURCE_H
#define MLAC_LIB_SUPPORT_SOURCE_H

#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/SourceMgr.h"

namespace mlac {

/// Copies `text` without its byte-order mark. Refuses text that is too large or
/// too deeply nested to parse safely.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
copySource(llvm::StringRef text, llvm::StringRef name);

/// Likewise for the text at `path`, or standard input for "-".
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readSource(llvm::StringRef path);

/// Makes `path` the main file of `sources`.
llvm::Error openSource(llvm::StringRef path, llvm::SourceMgr &sources);

/// Parses and verifies the main file of `sources`.
mlir::OwningOpRef<mlir::ModuleOp>
parseSource(llvm::SourceMgr &sources, mlir::MLIRContext &context,
            mlir::AsmParserState *state = nullptr);

/// Refuses an output that is the same file as an input or as another output,
/// however its path is spelled. "-" is the file, if any, behind standard input
/// or output. Empty paths are skipped.
llvm::Error checkOutputs(llvm::ArrayRef<std::string> outputs,
                         llvm::ArrayRef<std::string> inputs);

/// Replaces the file at `path` in one step, or writes to standard output for
/// "-".
llvm::Error writeOutput(llvm::StringRef path, llvm::StringRef contents);

} // namespace mlac

#endif // MLAC_LIB_SUPPORT_SOURCE_H
