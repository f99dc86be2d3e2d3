// The stock kernels that serve a model.

#ifndef MLAC_LIB_MODEL_MODELKERNELS_H
#define MLAC_LIB_MODEL_MODELKERNELS_H

#include "lib/Model/ModelConfig.h"
#include "lib/Model/StockKernels.h"

namespace mlac::model {

/// `formats` name caches, of attention or of the indexer. If they name none of
/// one kind, it gets those that the model is usually served with.
llvm::Expected<std::vector<StockKernel>>
listKernels(const ModelConfig &model, llvm::ArrayRef<std::string> formats);

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_MODELKERNELS_H
