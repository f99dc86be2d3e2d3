// One run of mla-tune, from a program or model to a file of presets.

#ifndef MLAC_LIB_TUNE_DRIVER_H
#define MLAC_LIB_TUNE_DRIVER_H

#include "lib/Harness/Loader.h"
#include "lib/Tune/ModelCalls.h"
#include "lib/Tune/Variations.h"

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

#endif // MLAC_LIB_TUNE_DRIVER_H
