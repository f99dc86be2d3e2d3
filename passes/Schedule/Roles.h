// A *stage* is a named piece of a kernel's body, a *role* is a group of warps,
// and a *step* is a role's entry for a stage in the schedule. This finds what
// those mean for one kernel: who runs each stage and when, and which tiles must
// pass between them.

#ifndef MLAC_PASSES_SCHEDULE_ROLES_H
#define MLAC_PASSES_SCHEDULE_ROLES_H

#include "passes/Support/Kernels.h"
#include "llvm/ADT/MapVector.h"

namespace mlac {

/// A stage's step in one role.
struct Placement {
  tile::StepAttr step;
  int64_t order;
  /// The step that awaits the stage, if any.
  tile::StepAttr await;
  int64_t awaitOrder = 0;

  /// Sorts steps as they handle any one iteration: those that lead come first.
  std::pair<int64_t, int64_t> getTime() const {
    return {-step.getLead(), order};
  }
};

/// The part of a kernel that one role runs: its stages, and whatever they need
/// from outside stages.
class Role {
public:
  static mlir::FailureOr<Role> get(tile::KernelOp kernel, tile::RoleAttr attr);

  tile::RoleAttr getAttr() const { return attr; }

  /// Null if the role does not run `stage`.
  const Placement *find(mlir::Operation *stage) const;

  /// Whether the role carries this argument around its loop.
  bool carries(mlir::BlockArgument argument) const {
    return needed.contains(argument);
  }

  /// The role's ops in `block`, but its terminator, in the order that they
  /// handle any one iteration.
  llvm::SmallVector<mlir::Operation *> getOps(mlir::Block &block) const;

  /// Visits the role's operands in that order, into its loops and stages.
  void forEachUse(mlir::Block &block,
                  llvm::function_ref<void(mlir::OpOperand &)> visit) const;

  /// Whether the role gathers `tile` straight into a channel.
  bool copies(mlir::Value tile) const;

  /// Whether the role gets `use`'s value from a channel.
  bool receives(mlir::OpOperand &use) const;

private:
  explicit Role(tile::RoleAttr attr) : attr(attr) {}
  mlir::InFlightDiagnostic emitError(mlir::Operation *op) const;
  mlir::LogicalResult place(tile::KernelOp kernel);
  /// Those of its own that `pattern` names.
  llvm::SmallVector<tile::StageOp> findStages(llvm::StringRef pattern) const;
  mlir::LogicalResult verifyClauses(tile::StageOp stage) const;
  mlir::LogicalResult verifyOrder(tile::KernelOp kernel) const;
  void need(mlir::Value value);
  void needOperandsOf(mlir::Operation *root);

  tile::RoleAttr attr;
  llvm::MapVector<mlir::Operation *, Placement> stages;
  llvm::DenseSet<mlir::Value> needed;
  llvm::DenseSet<mlir::Operation *> neededOps;
};

/// The slots of the channels that `stages` fill together: what any step that
/// names one of them says. Fails if two steps disagree.
mlir::FailureOr<int64_t> findDepth(llvm::ArrayRef<tile::StageOp> stages,
                                   tile::ScheduleAttr schedule);

/// Results of one stage that go to the same roles, and so share a channel.
struct Transfer {
  tile::StageOp stage;
  const Role *writer;
  llvm::SmallVector<const Role *, 2> readers;
  llvm::SmallVector<mlir::Value, 3> tiles;
};

/// Fails unless each of `kernel`'s stages has a role that can run it.
mlir::FailureOr<llvm::SmallVector<Role, 3>>
findRoles(tile::KernelOp kernel, llvm::ArrayRef<tile::RoleAttr> attrs);

llvm::SmallVector<Transfer> findTransfers(tile::KernelOp kernel,
                                          llvm::ArrayRef<Role> roles);

} // namespace mlac

#endif // MLAC_PASSES_SCHEDULE_ROLES_H
