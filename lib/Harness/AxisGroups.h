// Which axes of a function's tensors must be of one size.

#ifndef MLAC_LIB_HARNESS_AXISGROUPS_H
#define MLAC_LIB_HARNESS_AXISGROUPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace mlac::run {

/// A tensor, one of its axes, and that axis's surplus over what it counts.
using AxisKey = std::tuple<mlir::Value, int64_t, int64_t>;

/// The axes of a class count the same things.
using AxisGroups = llvm::EquivalenceClasses<AxisKey>;

AxisGroups groupAxes(mlir::func::FuncOp function);

} // namespace mlac::run

#endif // MLAC_LIB_HARNESS_AXISGROUPS_H
