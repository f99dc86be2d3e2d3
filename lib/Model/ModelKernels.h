// Lists the stock kernels that serve a model, from its layer in models/*.mlir.

#ifndef MLAC_LIB_MODEL_MODELKERNELS_H
#define MLAC_LIB_MODEL_MODELKERNELS_H

#include "lib/Model/ModelConfig.h"
#include "lib/Model/StockKernels.h"

namespace mlac::model {

/// `requested` names formats of attention's cache or of the indexer's. A cache
/// for which it names none gets the layer's default formats.
llvm::Expected<std::vector<StockKernel>>
listKernels(const ModelConfig &model, llvm::ArrayRef<std::string> requested,
            const FormatTable &formats);

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_MODELKERNELS_H
