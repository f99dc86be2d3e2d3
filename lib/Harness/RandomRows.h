// Seeded random queries and caches, in their formats.

#ifndef MLAC_LIB_HARNESS_RANDOMROWS_H
#define MLAC_LIB_HARNESS_RANDOMROWS_H

#include "lib/Harness/Uses.h"

namespace mlac::run {

/// What real models' data has, and normal data lacks. See docs/tools.md.
enum class Trait : uint8_t {
  Sinks,
  NullSinks,
  Outliers,
  Positive,
  NaNQueries,
  NaNKeys
};

/// Encodes normal rows whose groups differ in magnitude. Unused bytes are 0xFF.
Error fillRows(Tensor &tensor, const RowUse &use, llvm::ArrayRef<Trait> traits,
               uint64_t seed);

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_RANDOMROWS_H
