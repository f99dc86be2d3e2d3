// Reads a model's config.json, and writes the programs of its kernels.

#include "lib/Model/ModelKernels.h"
#include "test/fuzz/MemoryFile.h"

#include <cmath>

using namespace mlac::model;

bool mlac::fuzz::testInput(std::string_view input) {
  llvm::Expected<ModelConfig> model =
      ModelConfig::read(MemoryFile(input).getPath());
  if (!model) {
    llvm::consumeError(model.takeError());
    return false;
  }
  // Any number of GPUs from 1 to 8 that the input can choose will do.
  llvm::consumeError(model->shard(1 + (input.size() % 8)));
  std::string summary = model->describe();
  require(std::isfinite(model->softmaxScale), "the scale is finite", summary);

  // A quantised cache has no usual format.
  std::vector<std::string> formats(!model->cacheQuantizationField.empty(),
                                   "fp8");
  auto kernels = listKernels(*model, formats);
  require(bool(kernels), "a model has kernels in its usual formats", summary);
  for (const StockKernel &kernel : *kernels)
    if (llvm::Error error = writeProgram(kernel).takeError())
      require(false, "a model's kernels can be written",
              llvm::toString(std::move(error)));
  return true;
}
