// A token loop's body, as the steps that its role lists.

#ifndef MLAC_PASSES_SCHEDULE_STEPS_H
#define MLAC_PASSES_SCHEDULE_STEPS_H

#include "passes/Support/Kernels.h"

namespace mlac {

/// A stage's ops, or half of them if it is awaited.
struct Step {
  std::string name;
  int64_t order, lead;
  llvm::SmallVector<mlir::Operation *> ops;
  /// The values from elsewhere in the loop that it uses.
  llvm::SetVector<mlir::Value> inputs;

  bool multiplies() const {
    return llvm::any_of(ops, llvm::IsaPred<tile::MmaOp>);
  }
};

class Steps {
public:
  /// Dissolves `loop`'s stages. Fails if a step would use a value before it is
  /// computed.
  static mlir::FailureOr<Steps> take(mlir::scf::ForOp loop);

  /// In the order that an iteration runs them.
  llvm::ArrayRef<Step> get() const { return steps; }

  /// How many iterations ahead an input is computed. What a loop argument holds
  /// in one iteration was computed for the iteration before, so it leads by one
  /// more.
  int64_t getLead(mlir::Value input) const;

private:
  explicit Steps(mlir::scf::ForOp loop) : loop(loop) {}
  mlir::LogicalResult addStage(tile::StageOp stage);
  void chainProducts();
  void findInputs();
  mlir::LogicalResult verify();

  /// Null if the loop only passes `value` on.
  const Step *findSource(mlir::Value value) const;

  mutable mlir::scf::ForOp loop;
  llvm::SmallVector<Step, 0> steps;
  llvm::DenseMap<mlir::Operation *, size_t> stepOfOp;
};

} // namespace mlac

#endif // MLAC_PASSES_SCHEDULE_STEPS_H
