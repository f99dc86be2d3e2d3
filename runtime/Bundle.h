// An open bundle: loads each object once for each device.

#ifndef MLAC_RUNTIME_BUNDLE_H
#define MLAC_RUNTIME_BUNDLE_H

#include "runtime/Callable.h"

#include <map>
#include <mutex>

namespace mlac::runtime {

class Bundle {
public:
  explicit Bundle(Manifest manifest) : manifest(std::move(manifest)) {}

  uint32_t getVersion() const { return manifest.version; }
  std::span<const Function> getFunctions() const { return manifest.functions; }

  /// An empty `target` allows any.
  const Callable &load(std::string_view name, mlac_device id,
                       std::string_view target);

private:
  const Manifest manifest;
  std::mutex mutex;
  std::map<std::pair<const CodeObject *, Device *>, std::unique_ptr<Module>>
      modules;
  std::map<std::pair<const Function *, Device *>, Callable> callables;
};

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_BUNDLE_H
