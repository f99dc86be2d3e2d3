// How close a compiled function's results must be to the interpreter's.

#ifndef MLAC_TOOLS_MLA_RUN_COMPARISON_H
#define MLAC_TOOLS_MLA_RUN_COMPARISON_H

#include "tools/mla-run/Support.h"

namespace mlac::run {

struct Verdict {
  bool passed;
  /// The worst error and where it is, in words.
  std::string description;
};

/// Bit for bit.
Verdict compareBits(const Tensor &found, const reference::Result &expected);

/// Bounds the relative L2 error of each row's finite scores. Infinities must
/// match, and unspecified scores may be anything.
Verdict compareScores(const Tensor &found, const reference::Result &expected);

// These two fail on a NaN anywhere in `found`, even outside the rows of
// `expected`.

/// Bounds the relative L2 error of each row.
Verdict compareRows(const Tensor &found, const reference::Result &expected);

/// Bounds the relative error of each element. Infinities must match.
Verdict compareElements(const Tensor &found, const reference::Result &expected);

} // namespace mlac::run

#endif // MLAC_TOOLS_MLA_RUN_COMPARISON_H
