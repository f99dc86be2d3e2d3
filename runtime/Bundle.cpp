#include "runtime/Bundle.h"

#include "runtime/Error.h"

#include <set>

using namespace mlac::runtime;

static std::string listNames(std::span<const Function> functions) {
  std::set<std::string_view> seen;
  std::string names;
  for (const Function &function : functions)
    if (seen.insert(function.name).second)
      appendItem(names, function.name);
  return names.empty() ? "none" : names;
}

const Function &Bundle::select(std::string_view name, mlac_device id,
                               std::string_view target) const {
  const Device &device = getDevice(id);
  const Function *best = nullptr;
  int bestRating = 0;
  std::string available;
  for (const Function &function : manifest.functions) {
    if (function.name != name)
      continue;
    const CodeObject &object = *function.object;
    appendItem(available, object.target + " (" + object.getKindName() + ")");
    int rating = device.rate(object);
    if (rating > bestRating && (target.empty() || target == object.target)) {
      best = &function;
      bestRating = rating;
    }
  }
  if (best)
    return *best;
  if (available.empty())
    fail(MLAC_ERROR_NOT_FOUND, "the bundle has no function '", name,
         "'; it has ", listNames(manifest.functions));
  fail(MLAC_ERROR_NOT_FOUND, "'", name, "' has no ", target,
       target.empty() ? "" : " ", "code that runs on ", getDeviceName(id),
       ", whose target is ", device.getTarget(), "; it is compiled for ",
       available);
}

const Callable &Bundle::load(std::string_view name, mlac_device id,
                             std::string_view target) {
  const Function &function = select(name, id, target);
  Device &device = getDevice(id);

  std::scoped_lock lock(mutex);
  std::unique_ptr<Module> &module = modules[{function.object, &device}];
  if (!module)
    module = device.load(*function.object);
  return callables.try_emplace({&function, &device}, function, id, *module)
      .first->second;
}
