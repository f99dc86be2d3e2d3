#include "tools/mla-opt/Files.h"

#include "lib/Support/Source.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"

using namespace mlir;

namespace mlac::opt {

/// MLIR gives a pass's options only as text: `presets={a.mlir,{b c.mlir}} ...`.
static std::vector<std::string> listPresets(const PassManager &passes) {
  std::string pipeline;
  llvm::raw_string_ostream stream(pipeline);
  passes.printAsTextualPipeline(stream);

  std::vector<std::string> files;
  for (StringRef rest : llvm::drop_begin(llvm::split(pipeline, " presets=")))
    for (StringRef file : llvm::split(rest.split(" schedule=").first, ','))
      files.emplace_back(file.trim("{}"));
  return files;
}

llvm::Error protectInputs(const std::string &input, const std::string &output,
                          MlirOptMainConfig &config) {
  const auto &crashReproducer = *static_cast<llvm::cl::opt<std::string> *>(
      llvm::cl::getRegisteredOptions().lookup(
          "mlir-pass-pipeline-crash-reproducer"));
  std::vector<std::string> outputs{
      crashReproducer, config.getReproducerFilename().str(),
      config.getRemarksOutputFile(),
      config.getDebugConfig().getLogActionsTo().str(),
      config.getDebugConfig().getProfileActionsTo().str()};
  if (llvm::Error error = checkOutputs(outputs, input))
    return error;

  outputs.push_back(output);
  std::vector inputs{config.getIrdlFile().str()};
  // An expected error counts as success, though it leaves no result.
  if (config.shouldVerifyDiagnostics())
    inputs.push_back(input);
  if (llvm::Error error = checkOutputs(outputs, inputs))
    return error;

  config.setPassPipelineSetupFn(
      [outputs, plain = config](PassManager &passes) -> LogicalResult {
        if (failed(plain.setupPassPipeline(passes)))
          return failure();
        if (llvm::Error error = checkOutputs(outputs, listPresets(passes)))
          return emitError(UnknownLoc::get(passes.getContext()),
                           toString(std::move(error)));
        return success();
      });
  return llvm::Error::success();
}

} // namespace mlac::opt
