// The files of formats/ and models/ are MLIR with no ops: each is a list of
// attribute aliases, `#name = attribute`.

#ifndef MLAC_LIB_MODEL_DEFINITIONS_H
#define MLAC_LIB_MODEL_DEFINITIONS_H

#include "mlir/IR/Attributes.h"
#include "llvm/Support/Error.h"

namespace mlac::model {

struct DataFile {
  llvm::StringRef path, text;
};

struct Definition {
  std::string name;
  mlir::Attribute value;
  /// The path of the file that defines it.
  std::string path;
};

/// Returns the files' aliases in order, and refuses a name that is defined
/// twice. A syntax error is also reported to the context's diagnostic handler.
llvm::Expected<std::vector<Definition>>
parseDefinitions(llvm::ArrayRef<DataFile> files, mlir::MLIRContext &context);

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_DEFINITIONS_H
