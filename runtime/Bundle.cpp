#include "runtime/Bundle.h"

#include "runtime/Choice.h"

using namespace mlac::runtime;

const Callable &Bundle::load(std::string_view name, mlac_device id,
                             std::string_view target) {
  const Function &function =
      chooseFunction(manifest.functions, name, id, target);
  Device &device = getDevice(id);

  std::scoped_lock lock(mutex);
  std::unique_ptr<Module> &module = modules[{function.object, &device}];
  if (!module)
    module = device.load(*function.object);
  return callables.try_emplace({&function, &device}, function, id, *module)
      .first->second;
}
