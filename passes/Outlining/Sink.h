// Views, and the results of attention in parts, exist only inside a program. So
// the ops that make them go wherever their user goes.

#ifndef MLAC_PASSES_OUTLINING_SINK_H
#define MLAC_PASSES_OUTLINING_SINK_H

#include "mlir/IR/Operation.h"

namespace mlac {

/// Whether `op` is one of those.
bool sinks(mlir::Operation *op);

/// Puts such an op just before its user, or a copy of it before each. Its own
/// users must have been sunk already.
mlir::LogicalResult sink(mlir::Operation *op);

} // namespace mlac

#endif // MLAC_PASSES_OUTLINING_SINK_H
