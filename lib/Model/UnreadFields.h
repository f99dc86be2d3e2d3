// Judges the fields of a config that no reader knows, by the words in their
// names. A new model adds fields before mlac has heard of them, and so does any
// fine-tune; only the first kind may change what attention computes.

#ifndef MLAC_LIB_MODEL_UNREADFIELDS_H
#define MLAC_LIB_MODEL_UNREADFIELDS_H

#include "lib/Model/ConfigFields.h"

namespace mlac::model {

/// Full names, in quotes and sorted.
struct UnreadFields {
  /// Those that bear on attention or selection.
  std::vector<std::string> ofAttention;
  /// Those that say that the KV cache is quantised.
  std::vector<std::string> ofCacheQuantization;
};

UnreadFields findUnreadFields(const llvm::json::Value &config,
                              const Reading &reading);

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_UNREADFIELDS_H
