// The name of a stock kernel, which determines its program and is its key in a
// bundle. See docs/models.md.

#ifndef MLAC_LIB_MODEL_KERNELNAME_H
#define MLAC_LIB_MODEL_KERNELNAME_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <map>

namespace mlac::model {

/// `family.flag.option=value`, with the options in any order.
struct KernelName {
  static llvm::Expected<KernelName> parse(llvm::StringRef text);
  /// The canonical name, whose options are sorted.
  std::string str() const;

  std::string family;
  /// A flag's value is empty.
  std::map<std::string, std::string> options;
};

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_KERNELNAME_H
