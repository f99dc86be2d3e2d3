#ifndef MLAC_LIB_MODEL_CACHEDECLARATION_H
#define MLAC_LIB_MODEL_CACHEDECLARATION_H

#include "llvm/Support/JSON.h"

namespace mlac::model {

/// A field of a checkpoint's config that says how its KV cache is quantised.
struct CacheDeclaration {
  /// None if the value says that the cache is not quantised.
  static std::optional<CacheDeclaration> read(const std::string &path,
                                              const llvm::json::Value &value);

  /// The field's full path, in quotes.
  std::string field;
  /// Its value, as a key of models/declared_formats.mlir would spell it.
  std::string spelling;
};

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_CACHEDECLARATION_H
