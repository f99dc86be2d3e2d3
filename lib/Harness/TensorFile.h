// Files in the safetensors format: the size of a JSON header in 8 bytes, the
// header, and the tensors' bytes.

#ifndef MLAC_LIB_HARNESS_TENSORFILE_H
#define MLAC_LIB_HARNESS_TENSORFILE_H

#include "lib/Harness/Support.h"

namespace mlac::run {

/// The tensors, in order of their names.
Expected<std::vector<NamedTensor>> readTensorFile(llvm::StringRef path,
                                                  mlir::MLIRContext &context);

/// Replaces `path` whole or not at all.
Error writeTensorFile(llvm::StringRef path,
                      llvm::ArrayRef<NamedTensor> tensors);

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_TENSORFILE_H
