// What each family of models says of its attention, in its config's fields.

#ifndef MLAC_LIB_MODEL_MODELREADERS_H
#define MLAC_LIB_MODEL_MODELREADERS_H

#include "lib/Model/ConfigFields.h"
#include "lib/Model/ModelConfig.h"

namespace mlac::model {

/// Fills in `model`, whose name and heads are known.
using Reader = void (*)(const Fields &, ModelConfig &model);

/// Fine-tunes rename their model, so its fields select the reader. A known
/// model name selects one too, so that the error can name a field that is
/// missing. Null if there is none.
Reader chooseReader(const Fields &fields, llvm::StringRef name);

/// Checks the fields that any model may have, none of which selects a kernel.
void readCommon(const Fields &fields);

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_MODELREADERS_H
