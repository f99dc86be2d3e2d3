// Describes the named formats as JSON. The build saves this listing for the
// Python package, which has no other knowledge of them.

#ifndef MLAC_LIB_MODEL_FORMATLISTING_H
#define MLAC_LIB_MODEL_FORMATLISTING_H

#include "lib/Model/Formats.h"

namespace mlac::model {

/// Returns an array with an object for each name and width. docs/formats.md
/// describes the fields.
std::string listFormats(const FormatTable &table);

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_FORMATLISTING_H
