// Running one role abstractly, to list what it does to shared memory.

#ifndef MLAC_PASSES_PLACEMENT_EVENTS_H
#define MLAC_PASSES_PLACEMENT_EVENTS_H

#include "dialect/Tile/Tile.h"

namespace mlac {

/// One execution of a channel op, an `await`, or an access to a slot.
struct Event {
  mlir::Operation *op;
  /// The channel or ring, if the op has one.
  mlir::Operation *subject = nullptr;
  int64_t message = 0;
  /// How much of the slot is touched, from its start.
  int64_t bytes = 0;
};

/// The events of `role` over one work item for each of `trips`, which gives the
/// item's trip count. Fails if they depend on anything else.
mlir::FailureOr<llvm::SmallVector<Event, 0>>
listEvents(tile::RoleOp role, llvm::ArrayRef<int64_t> trips);

} // namespace mlac

#endif // MLAC_PASSES_PLACEMENT_EVENTS_H
