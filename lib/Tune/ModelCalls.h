// The calls that stand for a model's decode and prefill.

#ifndef MLAC_LIB_TUNE_MODELCALLS_H
#define MLAC_LIB_TUNE_MODELCALLS_H

#include "lib/Harness/Inputs.h"
#include "lib/Model/ModelKernels.h"

namespace mlac::tune {

struct Traffic {
  /// The requests of a decode step, and the tokens that each has behind it.
  int64_t batch, context;
  /// The queries of a prefill, which are the last of one such request.
  int64_t chunk;
};

struct ModelCall {
  model::StockKernel kernel;
  run::InputOptions inputs;
};

/// One for each kind of attention and of index scores, in each cache format.
llvm::Expected<std::vector<ModelCall>>
listCalls(const model::ModelConfig &model, llvm::ArrayRef<std::string> formats,
          const model::FormatTable &table, const Traffic &traffic);

} // namespace mlac::tune

#endif // MLAC_LIB_TUNE_MODELCALLS_H
