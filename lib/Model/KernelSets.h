// Expands the sets of kernels that models/*.mlir describe.
//
// An array is the union of its elements, and `@name` is the set of that name.
// A dictionary is its own options, joined with one choice from each set in its
// `with`. So
//
//   {family = "topk", with = [[{}, {starts}], [{rank = "2"}, {rank = "3"}]]}
//
// is topk.rank=2, topk.rank=3, topk.rank=2.starts and topk.rank=3.starts.
// docs/models.md has the whole syntax.

#ifndef MLAC_LIB_MODEL_KERNELSETS_H
#define MLAC_LIB_MODEL_KERNELSETS_H

#include "lib/Model/Definitions.h"
#include "lib/Model/StockKernels.h"
#include "llvm/ADT/StringMap.h"

namespace mlac::model {

/// An option with this value is a flag.
inline constexpr llvm::StringLiteral kFlagValue = "true";

/// The values of the `${name}` in a set's strings.
using Variables = llvm::StringMap<std::string>;

llvm::Expected<std::string> substitute(llvm::StringRef text,
                                       const Variables &variables);

class KernelSets {
public:
  explicit KernelSets(std::vector<Definition> definitions)
      : definitions(std::move(definitions)) {}

  /// Null if nothing has that name.
  mlir::Attribute lookup(llvm::StringRef name) const;
  /// What `attribute` refers to if it is `@name`, and else `attribute` itself.
  mlir::Attribute resolve(mlir::Attribute attribute) const;

  /// Appends the kernels of `set`, with the first choice varying slowest.
  llvm::Error expand(mlir::Attribute set, const Variables &variables,
                     std::vector<StockKernel> &kernels) const;

private:
  using Options = decltype(KernelName::options);

  llvm::Expected<std::vector<Options>>
  listOptions(mlir::Attribute set, const Variables &variables) const;
  llvm::Expected<std::vector<Options>>
  listProduct(mlir::DictionaryAttr set, const Variables &variables) const;

  std::vector<Definition> definitions;
};

/// An error in the files of models: `found` is not `expected`.
llvm::Error refuseAttribute(llvm::StringRef expected, mlir::Attribute found);

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_KERNELSETS_H
