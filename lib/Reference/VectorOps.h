// The ops of a row program that compute floats from floats.

#ifndef MLAC_LIB_REFERENCE_VECTOROPS_H
#define MLAC_LIB_REFERENCE_VECTOROPS_H

#include "lib/Reference/RowProgram.h"

namespace mlac::reference {

/// The elements of some vectors. A scalar has one.
using FloatValues = llvm::SmallDenseMap<mlir::Value, std::vector<double>, 16>;

/// Adds `op`'s results to `values`, which holds its operands.
void runVectorOp(mlir::Operation *op, FloatValues &values,
                 llvm::ArrayRef<DecodedKey> keys,
                 std::optional<QueryRounding> rounding);

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_VECTOROPS_H
