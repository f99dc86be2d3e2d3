// Reads a model's config.json, and builds the programs of its kernels.

#include "lib/Model/ModelKernels.h"
#include "mlir/IR/Verifier.h"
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
  std::vector<std::string> formats(!model->cacheDeclarations.empty(), "fp8");
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  FormatTable table = llvm::cantFail(FormatTable::load(context));
  auto kernels = listKernels(*model, formats, table);
  require(bool(kernels), "a model has kernels in its usual formats", summary);
  auto module = buildKernels(*kernels, table);
  if (!module)
    require(false, "a model's kernels can be built",
            llvm::toString(module.takeError()));
  require(mlir::succeeded(mlir::verify(**module)),
          "a model's kernels are valid", summary);
  return true;
}
