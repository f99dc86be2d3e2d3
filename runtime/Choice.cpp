#include "runtime/Choice.h"

#include "runtime/Device.h"
#include "runtime/Error.h"
#include "runtime/Targets.h"

#include <set>

namespace mlac::runtime {

/// Such as "cuda:0 (sm_86)".
static std::string describe(mlac_device id) {
  if (id.kind == MLAC_HOST)
    return getDeviceName(id);
  return concat(getDeviceName(id), " (", getDevice(id).getArchitecture(), ")");
}

/// The best that the device runs of the code that `isPossible`, for `wanted`
/// or, if that is null, for any target. Its fields are null if there is none.
template <typename Predicate>
static Code findBest(const Device &device, const char *wanted,
                     Predicate isPossible) {
  Code best{};
  int bestRating = 0;
  auto consider = [&](const char *target) {
    for (size_t kind = 0; kind < CodeObject::kKindNames.size(); ++kind) {
      CodeObject object{target, static_cast<CodeObject::Kind>(kind)};
      if (int rating = device.rate(object);
          rating > bestRating && isPossible(object)) {
        best = {target, object.getKindName()};
        bestRating = rating;
      }
    }
  };
  if (wanted)
    consider(wanted);
  else
    for (const KnownTarget &target : kTargets)
      consider(target.name);
  return best;
}

Code chooseCode(mlac_device id, const char *wanted) {
  Code best =
      findBest(getDevice(id), wanted, [](const CodeObject &) { return true; });
  if (best.kind)
    return best;
  if (wanted)
    fail(MLAC_ERROR_NOT_FOUND, describe(id), " cannot run code for ", wanted);
  std::string names;
  for (const KnownTarget &target : kTargets)
    appendItem(names, target.name);
  fail(MLAC_ERROR_NOT_FOUND, describe(id), " runs none of the targets ", names);
}

Code chooseCode(mlac_device id, const char *wanted, Version ptxas) {
  Code ideal = chooseCode(id, wanted);
  const Device &device = getDevice(id);
  Version driver = device.getDriverVersion();
  Code best = findBest(device, wanted, [&](const CodeObject &object) {
    Version needed = getCudaVersion(object.target);
    if (object.kind == CodeObject::Kind::Cubin)
      return ptxas >= needed && ptxas.first <= driver.first;
    return object.kind != CodeObject::Kind::Ptx || driver >= needed;
  });
  if (best.kind)
    return best;
  Version needed = getCudaVersion(ideal.target);
  fail(MLAC_ERROR_DEVICE, "the driver of ", describe(id), " is for CUDA ",
       driver.first, ".", driver.second, ", but PTX for ", ideal.target,
       " needs ", needed.first, ".", needed.second,
       ", and no ptxas here makes code that it loads");
}

static std::string listNames(std::span<const Function> functions) {
  std::set<std::string_view> seen;
  std::string names;
  for (const Function &function : functions)
    if (seen.insert(function.name).second)
      appendItem(names, function.name);
  return names.empty() ? "none" : names;
}

/// Empty if the device's driver is new enough, and each kernel fits.
static std::string describeExcess(const Function &function,
                                  const Device &device) {
  if (Version needed = function.object->driver,
      found = device.getDriverVersion();
      needed > found)
    return concat(", which needs a driver for version ", needed.first, ".",
                  needed.second, " where this one is for ", found.first, ".",
                  found.second);
  for (const LaunchStep &step : function.steps)
    if (step.sharedBytes > device.getSharedBytes())
      return concat(", whose kernel '", step.kernel, "' needs ",
                    step.sharedBytes,
                    " bytes of shared memory where the GPU has ",
                    device.getSharedBytes());
  return "";
}

const Function &chooseFunction(std::span<const Function> functions,
                               std::string_view name, mlac_device id,
                               std::string_view target) {
  const Device &device = getDevice(id);
  const Function *best = nullptr;
  int bestRating = 0;
  std::string available;
  for (const Function &function : functions) {
    if (function.name != name)
      continue;
    const CodeObject &object = *function.object;
    int rating =
        target.empty() || target == object.target ? device.rate(object) : 0;
    std::string excess = rating > 0 ? describeExcess(function, device) : "";
    appendItem(available,
               concat(object.target, " (", object.getKindName(), excess, ")"));
    if (rating > bestRating && excess.empty()) {
      best = &function;
      bestRating = rating;
    }
  }
  if (best)
    return *best;
  if (available.empty())
    fail(MLAC_ERROR_NOT_FOUND, "the bundle has no function '", name,
         "'; it has ", listNames(functions));
  fail(MLAC_ERROR_NOT_FOUND, "'", name, "' has no ", target,
       target.empty() ? "" : " ", "code that runs on ", describe(id),
       "; it is compiled for ", available);
}

} // namespace mlac::runtime
