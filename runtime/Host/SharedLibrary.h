// Loads a bundle's shared object into this process.

#ifndef MLAC_RUNTIME_HOST_SHAREDLIBRARY_H
#define MLAC_RUNTIME_HOST_SHAREDLIBRARY_H

#include "runtime/Manifest.h"

namespace mlac::runtime {

class SharedLibrary {
public:
  /// Fails if this processor lacks one of the object's features.
  explicit SharedLibrary(const CodeObject &object);
  SharedLibrary(const SharedLibrary &) = delete;
  ~SharedLibrary();

  void *getHandle() const { return handle; }
  void *getSymbol(const std::string &name) const;

private:
  void *handle;
};

/// Whether this processor has an extension, by LLVM's name for it.
bool hasFeature(std::string_view feature);

} // namespace mlac::runtime

#endif // MLAC_RUNTIME_HOST_SHAREDLIBRARY_H
