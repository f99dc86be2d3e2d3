#include "runtime/Choice.h"

#include "runtime/Device.h"
#include "runtime/Error.h"

#include <algorithm>
#include <set>

namespace mlac::runtime {

static constexpr std::array kTargets = {"cpu",     "sm_80",  "sm_86",
                                        "sm_89",   "sm_90a", "sm_100a",
                                        "sm_120a", "gfx942", "gfx950"};

/// Such as "cuda:0 (sm_86)".
static std::string describe(mlac_device id) {
  if (id.kind == MLAC_HOST)
    return getDeviceName(id);
  return concat(getDeviceName(id), " (", getDevice(id).getArchitecture(), ")");
}

/// The rating and the name of the best kind, or 0 and null.
static std::pair<int, const char *> rateTarget(const Device &device,
                                               std::string_view target) {
  std::pair<int, const char *> best{0, nullptr};
  for (size_t kind = 0; kind < CodeObject::kKindNames.size(); ++kind) {
    CodeObject object{std::string(target), static_cast<CodeObject::Kind>(kind)};
    if (int rating = device.rate(object); rating > best.first)
      best = {rating, object.getKindName()};
  }
  return best;
}

const char *chooseTarget(mlac_device id) {
  const Device &device = getDevice(id);
  auto rate = [&](const char *name) { return rateTarget(device, name).first; };
  const char *best = std::ranges::max(kTargets, {}, rate);
  if (rate(best) > 0)
    return best;
  std::string names;
  for (const char *name : kTargets)
    appendItem(names, name);
  fail(MLAC_ERROR_NOT_FOUND, describe(id), " runs none of the targets ", names);
}

const char *chooseKind(mlac_device id, std::string_view target) {
  const char *kind = rateTarget(getDevice(id), target).second;
  if (!kind)
    fail(MLAC_ERROR_NOT_FOUND, describe(id), " cannot run code for ", target);
  return kind;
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
