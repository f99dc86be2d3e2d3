// One run of mla-tune, from a program or model to a file of presets.

#ifndef MLAC_TOOLS_MLA_TUNE_DRIVER_H
#define MLAC_TOOLS_MLA_TUNE_DRIVER_H

#include "tools/mla-run/Loader.h"
#include "tools/mla-tune/ModelCalls.h"
#include "tools/mla-tune/Variations.h"

namespace mlac::tune {

struct Options {
  /// One of these two is empty.
  std::string program, model;
  int64_t gpus;
  std::vector<std::string> formats;
  Traffic traffic;

  run::LoadOptions load;
  run::InputOptions inputs;
  int64_t checkedRows;
  /// Files of presets to try, if not those that the compiler knows.
  std::vector<std::string> candidateFiles;
  std::vector<Knob> knobs;
  /// Empty to write nothing.
  std::string output;
};

/// Reports to `out`. A wrong candidate is an error, though the file
/// is still written.
llvm::Error tune(const Options &options, llvm::raw_ostream &out);

} // namespace mlac::tune

#endif // MLAC_TOOLS_MLA_TUNE_DRIVER_H
