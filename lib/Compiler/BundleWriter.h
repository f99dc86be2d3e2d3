// The bundle's container. See docs/bundles.md.

#ifndef MLAC_LIB_COMPILER_BUNDLEWRITER_H
#define MLAC_LIB_COMPILER_BUNDLEWRITER_H

#include "lib/Target/Target.h"
#include "llvm/Support/JSON.h"

namespace mlac {

class BundleWriter {
public:
  /// Adds a manifest's entry for a function, and the code that implements it.
  void add(llvm::json::Object function, const Target &target,
           const CodeObject &object);

  std::string finish() &&;

private:
  llvm::json::Array functions, objects;
  std::string code;
};

} // namespace mlac

#endif // MLAC_LIB_COMPILER_BUNDLEWRITER_H
