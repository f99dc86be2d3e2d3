// Judges the fields of a config that no reader knows, by the words in their
// names. A new architecture's fields may change what attention computes, and
// must be refused. The fields that a fine-tune adds are usually harmless.

#ifndef MLAC_LIB_MODEL_UNREADFIELDS_H
#define MLAC_LIB_MODEL_UNREADFIELDS_H

#include "lib/Model/CacheDeclaration.h"
#include "lib/Model/ConfigFields.h"

namespace mlac::model {

/// The fields' full paths, in quotes and sorted.
struct UnreadFields {
  /// Those that bear on attention or selection.
  std::vector<std::string> ofAttention;
  /// Those that say that the KV cache is quantised.
  std::vector<CacheDeclaration> ofCacheQuantization;
};

UnreadFields findUnreadFields(const llvm::json::Value &config,
                              const ReadState &state);

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_UNREADFIELDS_H
