// The named ways to store a cache's rows. See docs/formats.md.

#ifndef MLAC_LIB_MODEL_FORMATS_H
#define MLAC_LIB_MODEL_FORMATS_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace mlac::model {

/// Its parts are MLIR text.
struct NamedFormat {
  /// None if there is no such format of that width.
  static std::optional<NamedFormat> find(llvm::StringRef name, int64_t width);

  /// The cache's last axis, and its elements.
  int64_t rowSize;
  std::string element;
  /// Empty if the elements' type says all.
  std::string attribute;
  /// The type of the scales' buffer and its scales to a row, if they are apart.
  std::string scaleElement;
  int64_t scalesApart = 0;
  bool isInterleaved = false;
  /// Whether it is only for caches of one KV head.
  bool hasOneHead = false;
};

/// The MLIR type that a kernel's name calls `name`; empty if there is none.
llvm::StringRef findElement(llvm::StringRef name);

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_FORMATS_H
