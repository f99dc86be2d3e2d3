// The names by which callers know a program's arguments and results.

#ifndef MLAC_DIALECT_MLA_SIGNATURE_H
#define MLAC_DIALECT_MLA_SIGNATURE_H

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlac::mla {

/// The argument's `mla.name`, or else "arg0", "arg1"...
std::string getArgumentName(mlir::FunctionOpInterface function, unsigned index);

/// What the op that defines `value` calls it, or else "result".
llvm::StringRef getNameInOp(mlir::Value value);

/// The result's `mla.name`, or else the name that its op gives it. If an
/// earlier result or an argument has that name, the result's number follows.
std::string getResultName(mlir::FunctionOpInterface function, unsigned index);

/// What a message to a caller names `value`, which is in a function's body.
std::string getNameForCallers(mlir::Value value);

} // namespace mlac::mla

#endif // MLAC_DIALECT_MLA_SIGNATURE_H
