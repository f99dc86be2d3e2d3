// The results of an op that computes them a row at a time.

#ifndef MLAC_LIB_REFERENCE_ROWRESULTS_H
#define MLAC_LIB_REFERENCE_ROWRESULTS_H

#include "lib/Reference/Frame.h"

namespace mlac::reference {

/// Some elements of each of an op's results.
using ResultElements = llvm::SmallVector<std::vector<Scalar>, 2>;

/// Gives one row's elements of each result, in row-major order.
using RowFunction =
    llvm::function_ref<mlir::FailureOr<ResultElements>(int64_t)>;

/// Makes `op`'s results, which have `shapes`, from the rows that are needed of
/// it. Those are computed in parallel, and rounded to the results' types.
mlir::LogicalResult computeRows(mlir::Operation *op,
                                llvm::ArrayRef<Shape> shapes, Frame &frame,
                                RowFunction computeRow);

/// The index of element `offset` of a row-major tensor.
Shape delinearize(int64_t offset, llvm::ArrayRef<int64_t> shape);

} // namespace mlac::reference

#endif // MLAC_LIB_REFERENCE_ROWRESULTS_H
