// Which code a device gets: what to compile for it, and what to load on it.

#ifndef MLAC_RUNTIME_CHOICE_H
#define MLAC_RUNTIME_CHOICE_H

#include "runtime/Manifest.h"

namespace mlac::runtime {

/// The best of the compiler's targets.
const char *chooseTarget(mlac_device id);

/// The name of the best kind of object in which `target` runs on the device.
const char *chooseKind(mlac_device id, std::string_view target);

/// The best function called `name` that the device can run. An empty `target`
/// allows any.
const Function &chooseFunction(std::span<const Function> functions,
                               std::string_view name, mlac_device id,
                               std::string_view target);

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_CHOICE_H
