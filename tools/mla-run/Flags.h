// The options that mla-run and mla-tune share.

#ifndef MLAC_TOOLS_MLA_RUN_FLAGS_H
#define MLAC_TOOLS_MLA_RUN_FLAGS_H

#include "lib/Harness/Inputs.h"
#include "lib/Harness/Loader.h"
#include "llvm/Support/CommandLine.h"

namespace mlac::run {

class Flags {
public:
  Flags();

  LoadOptions getLoadOptions() const;
  InputOptions getInputOptions() const;
  Expected<int64_t> getCheckedRows() const;

  llvm::cl::OptionCategory code{"Code"}, inputs{"Inputs"}, results{"Results"};

private:
  llvm::cl::opt<std::string> function, target;
  llvm::cl::opt<bool> simulate;
  llvm::cl::list<std::string> presets, inputFiles, shapes, ranges, values;
  llvm::cl::opt<uint64_t> seed;
  llvm::cl::list<Trait> traits;
  llvm::cl::opt<std::string> checkedRows;
};

} // namespace mlac::run

#endif // MLAC_TOOLS_MLA_RUN_FLAGS_H
