// The roundings that `lossy` permits.

#ifndef MLAC_LIB_REFERENCE_LOSSY_H
#define MLAC_LIB_REFERENCE_LOSSY_H

#include "dialect/MLA/MLA.h"

namespace mlac::reference {

struct QueryRounding {
  /// None if there is no `lossy`, or it has no effect on such a view.
  static std::optional<QueryRounding> find(mlir::Value view,
                                           std::optional<mla::Lossy> lossy);

  void apply(llvm::MutableArrayRef<double> query) const;

  mlir::FloatType type;
  /// The elements that are divided by one power of two.
  int64_t group;
};

/// Keeps four significant bits of a softmax's weight.
double roundWeight(double weight);

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_LOSSY_H
