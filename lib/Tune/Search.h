// Finds a subject's fastest right schedule.

#ifndef MLAC_LIB_TUNE_SEARCH_H
#define MLAC_LIB_TUNE_SEARCH_H

#include "lib/Tune/Subject.h"

namespace mlac::tune {

struct SearchOptions {
  run::LoadOptions load;
  std::vector<Knob> knobs;
  /// Otherwise candidates are only checked, and the first right one stays.
  bool isTimed = true;
};

struct Outcome {
  Candidate winner;
  /// What was chosen and what it gains, in words.
  std::string summary;
  /// How many candidates gave wrong results.
  size_t wrong = 0;
};

/// Tries the subject's candidates, and then walks greedily from the best.
/// Writes a line for each to `out`.
Expected<Outcome> search(const Subject &subject, const SearchOptions &options,
                         llvm::raw_ostream &out);

} // namespace mlac::tune

#endif // MLAC_LIB_TUNE_SEARCH_H
