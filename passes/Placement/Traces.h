// The happens-before order that a kernel's channels give its accesses to shared
// memory. VerifySync.cpp has a worked example.
//
// Roles only ever wait for numbered messages, so the order that they guarantee
// is the same in every execution, and one execution reveals it. It does not
// depend on where the rings are, so allocation can try many placements against
// one set of traces.

#ifndef MLAC_PASSES_PLACEMENT_TRACES_H
#define MLAC_PASSES_PLACEMENT_TRACES_H

#include "passes/Placement/Events.h"
#include "llvm/ADT/BitVector.h"

namespace mlac {

struct Access : Event {
  bool isWrite;
  /// The block of the cluster that makes it, and whether it is to a shared
  /// channel, so writes its rows of the slot in every block.
  int64_t block;
  bool isShared;
  /// The earlier accesses that are sure to be over, in every thread.
  llvm::BitVector after;
};

/// Two accesses that must not both happen as they do.
struct Hazard {
  enum Kind {
    /// Nothing orders `access` after `other`.
    Race,
    /// `other` has overwritten what `access` reads.
    Overwritten,
    /// Nothing has written what `access` reads.
    Unwritten
  } kind;
  const Access *access, *other;

  mlir::LogicalResult report() const;
};

class Traces {
public:
  /// Runs `kernel` with enough items and iterations to go around each ring
  /// twice. Reports a deadlock as an error.
  static mlir::FailureOr<Traces> record(tile::KernelOp kernel);

  /// The first hazard among the rings in `offsets`, if they were there.
  std::optional<Hazard>
  findHazard(const llvm::DenseMap<mlir::Operation *, int64_t> &offsets) const;

private:
  llvm::SmallVector<std::vector<Access>> traces;
};

} // namespace mlac

#endif // MLAC_PASSES_PLACEMENT_TRACES_H
