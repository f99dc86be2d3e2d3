// What a bundle holds, as the runtime sees it.

#ifndef MLAC_TOOLS_MLA_COMPILE_LISTING_H
#define MLAC_TOOLS_MLA_COMPILE_LISTING_H

#include "llvm/Support/Error.h"

namespace mlac::compile {

/// Prints a table of the functions of the bundle in `bytes`.
llvm::Error listContents(llvm::StringRef bytes, llvm::raw_ostream &os);

/// Does so for a file, and says whether each of this machine's GPUs loads them.
llvm::Error listFile(const std::string &path, llvm::raw_ostream &os);

} // namespace mlac::compile

#endif // MLAC_TOOLS_MLA_COMPILE_LISTING_H
