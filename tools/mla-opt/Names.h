// Keeps the names of programs' arguments, which MLIR's parser drops.

#ifndef MLAC_TOOLS_MLA_OPT_NAMES_H
#define MLAC_TOOLS_MLA_OPT_NAMES_H

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

namespace mlac::opt {

/// Has `config` turn each `%q` of a program or plan in `source` into
/// `mla.name = "q"`, before any pass runs.
void keepNames(const llvm::MemoryBuffer &source,
               mlir::MlirOptMainConfig &config);

} // namespace mlac::opt

#endif // MLAC_TOOLS_MLA_OPT_NAMES_H
