// One run of mla-run, from the file to the report.

#ifndef MLAC_LIB_HARNESS_DRIVER_H
#define MLAC_LIB_HARNESS_DRIVER_H

#include "lib/Harness/Inputs.h"
#include "lib/Harness/Loader.h"

namespace mlac::run {

struct Options {
  /// A bundle or a program.
  std::string file;
  LoadOptions load;
  InputOptions inputs;
  std::string inputsFile, resultsFile, traceFile;
  bool time = false;
  bool check = false;
  /// What to check against, if not `file`.
  std::string referenceFile;
  int64_t checkedRows = 0;
};

/// Reports to `out`. A failed check is an error.
Error run(const Options &options, llvm::raw_ostream &out);

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_DRIVER_H
