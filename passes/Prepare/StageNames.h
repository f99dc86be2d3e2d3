// Which stage each op of an `mla.online_reduce` is in. Schedules place stages
// by these names, so every op gets the same stages, though some may be empty.

#ifndef MLAC_PASSES_PREPARE_STAGENAMES_H
#define MLAC_PASSES_PREPARE_STAGENAMES_H

#include "dialect/MLA/MLA.h"
#include "passes/Support/Stages.h"

namespace mlac {

class StepStages {
public:
  explicit StepStages(mla::OnlineReduceOp op);

  /// In the order in which they use each other's results.
  llvm::ArrayRef<llvm::StringRef> getAll() const { return names; }
  /// Of an op of the step.
  llvm::StringRef get(mlir::Operation *op) const { return ofOps.at(op); }
  /// Where the hidden keys of a key vector are replaced.
  llvm::StringRef getMaskStage(mlir::Value vector) const;
  /// Where a value that the step yields is computed, unless an op has done so.
  llvm::StringRef getStateStage(mlir::Value value) const;

private:
  llvm::StringRef findInReduction(mlir::Operation *op,
                                  mlir::ValueRange state) const;

  llvm::SmallVector<llvm::StringRef> names;
  llvm::DenseMap<mlir::Operation *, llvm::StringRef> ofOps;
};

} // namespace mlac

#endif // MLAC_PASSES_PREPARE_STAGENAMES_H
