// Which code a device gets: what to compile for it, and what to load on it.

#ifndef MLAC_RUNTIME_CHOICE_H
#define MLAC_RUNTIME_CHOICE_H

#include "runtime/Manifest.h"

namespace mlac::runtime {

/// A target, and the name of a kind of object.
struct Code {
  const char *target, *kind;
};

/// What runs best on the chip: for the target `wanted`, unless that is null.
Code chooseCode(mlac_device id, const char *wanted);

/// The same, of what that version of ptxas or the driver can compile, and the
/// driver can load.
Code chooseCode(mlac_device id, const char *wanted, Version ptxas);

/// The best function called `name` that the device can run. An empty `target`
/// allows any.
const Function &chooseFunction(std::span<const Function> functions,
                               std::string_view name, mlac_device id,
                               std::string_view target);

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_CHOICE_H
