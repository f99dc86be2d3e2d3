// The files that mlir-opt's options make a run read and write.

#ifndef MLAC_TOOLS_MLA_OPT_FILES_H
#define MLAC_TOOLS_MLA_OPT_FILES_H

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/Error.h"

namespace mlac::opt {

/// Refuses a run that would write over a file that it reads. Only a result may
/// replace its own input, as with mlir-opt. Files of presets are known only
/// once the pipeline is built, so `config` gets a check for those.
llvm::Error protectInputs(const std::string &input, const std::string &output,
                          mlir::MlirOptMainConfig &config);

} // namespace mlac::opt

#endif // MLAC_TOOLS_MLA_OPT_FILES_H
