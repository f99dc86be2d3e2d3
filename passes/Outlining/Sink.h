// Views, and the results of attention in parts, exist only inside a program. So
// the ops that make them go wherever their user goes, as do the sizes of an
// `mla.map_rows`.

#ifndef MLAC_PASSES_OUTLINING_SINK_H
#define MLAC_PASSES_OUTLINING_SINK_H

#include "dialect/MLA/MLA.h"

namespace mlac {

/// Whether `op` is one of those.
bool sinks(mlir::Operation *op);

/// Puts such an op just before its user, or a copy of it before each. Its own
/// users must have been sunk already.
mlir::LogicalResult sink(mlir::Operation *op);

/// Gives `op` its own copy of each size that is a `tensor.dim`, which a program
/// must see to know its results' shapes.
void sinkSizes(mla::MapRowsOp op);

} // namespace mlac

#endif // MLAC_PASSES_OUTLINING_SINK_H
