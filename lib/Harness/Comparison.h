// How close a compiled function's results must be to the interpreter's.

#ifndef MLAC_LIB_HARNESS_COMPARISON_H
#define MLAC_LIB_HARNESS_COMPARISON_H

#include "lib/Harness/Support.h"

namespace mlac::run {

struct Verdict {
  bool passed;
  /// The worst error and where it is, in words.
  std::string description;
};

/// `expected`, but with those runs of `size` elements from `other` that are
/// nearer to `found`. The two differ only in their values.
reference::Result takeNearer(const Tensor &found, reference::Result expected,
                             const reference::Result &other, int64_t size);

/// Bit for bit.
Verdict compareBits(const Tensor &found, const reference::Result &expected);

/// Bounds the relative L2 error of each row's finite scores. Infinities and NaN
/// must match, and scores that are not written may be anything.
Verdict compareScores(const Tensor &found, const reference::Result &expected);

// These fail on a NaN that `expected` does not call for, even outside its
// rows.

/// Bounds the relative L2 error of each row.
Verdict compareRows(const Tensor &found, const reference::Result &expected);

/// Bounds the relative error of each element. Infinities and NaN must match.
Verdict compareElements(const Tensor &found, const reference::Result &expected);

/// Bounds the relative L2 error of each row by what `expected` is computed
/// from. Infinities and NaN must match, unless they come from attention's
/// output.
Verdict compareComputed(const Tensor &found, const reference::Result &expected);

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_COMPARISON_H
