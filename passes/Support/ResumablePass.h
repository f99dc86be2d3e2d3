// Lets the pipeline resume on the output of any of its passes.
//
// A pass leaves its name on each module that it changes, as in
// `mla_tile.after = "mla-unroll"`. Within a pipeline, it then runs only on a
// module that has no such name, or the name of an earlier pass. On its own, it
// always runs.

#ifndef MLAC_PASSES_SUPPORT_RESUMABLEPASS_H
#define MLAC_PASSES_SUPPORT_RESUMABLEPASS_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace mlac {

class ResumablePass : public mlir::OperationPass<mlir::ModuleOp> {
public:
  /// Makes a pipeline for `target` of the passes of `groups`, from number
  /// `first` on in each. Passes of other projects among them always run.
  static void chain(llvm::ArrayRef<mlir::OpPassManager *> groups, size_t first,
                    llvm::StringRef target);

protected:
  using OperationPass::OperationPass;

  /// The pass's work, in place of `runOnOperation`. A verifier calls
  /// `markAllAnalysesPreserved`, so it leaves no name and runs again when the
  /// pipeline resumes.
  virtual void transform() = 0;

private:
  struct Position {
    std::string target;
    /// The names of the passes before this one.
    std::vector<std::string> earlier;
  };

  void runOnOperation() final;
  mlir::FailureOr<bool> isDue(const Position &place);
  /// The modules that the pass leaves its name on.
  virtual llvm::SmallVector<mlir::ModuleOp> getSubjects() = 0;

  /// Empty for a pass that runs on its own.
  std::optional<Position> position;
};

/// A pass that finds nothing to do on its own output, so leaves no name. Then
/// it can also be run alone, ahead of its turn.
class IdempotentPass : public ResumablePass {
protected:
  using ResumablePass::ResumablePass;

private:
  llvm::SmallVector<mlir::ModuleOp> getSubjects() final { return {}; }
};

/// A pass that works on the module of functions.
class ProgramPass : public ResumablePass {
protected:
  using ResumablePass::ResumablePass;

private:
  llvm::SmallVector<mlir::ModuleOp> getSubjects() final {
    return {getOperation()};
  }
};

/// A pass that works on each module of kernels.
class KernelPass : public ResumablePass {
protected:
  using ResumablePass::ResumablePass;

private:
  llvm::SmallVector<mlir::ModuleOp> getSubjects() final;
};

} // namespace mlac

#endif // MLAC_PASSES_SUPPORT_RESUMABLEPASS_H
