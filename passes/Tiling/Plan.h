// Building a program's launch plan, and the module of its kernels.

#ifndef MLAC_PASSES_TILING_PLAN_H
#define MLAC_PASSES_TILING_PLAN_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/Target.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/Tiling/Scope.h"

namespace mlac {

/// Kernels count in i32, and run a few tiles past the end.
inline constexpr int64_t kMaxCount = int64_t(1) << 30;

class Plan {
public:
  Plan(mlir::func::FuncOp program, mlir::SymbolTable &symbols,
       const Target &target);
  /// Replaces the program.
  void finish();

  /// At the plan's end.
  Emitter &getEmitter() { return b; }
  const Scope &getScope() const { return scope; }
  /// What callers know an argument or a returned result as.
  std::string getName(mlir::Value value);
  bool isReturned(mlir::Value result);
  /// As an index. `axis` is an argument's, or static.
  mlir::Value getSize(const mla::Axis &axis);

  // Checks, which run before all else.

  /// `{0}`, `{1}`... in `message` stand for `values`.
  void require(mlir::Value condition, const std::string &message,
               mlir::ValueRange values = {});
  void requireMatches(llvm::ArrayRef<mla::AxisMatch> matches);
  /// That kernels can count `axis`, whose elements are `what`.
  void requireCountable(llvm::StringRef what, const mla::Axis &axis);
  void requireCache(const mla::Cache &cache);

  /// Declares `result`, if the program returns it. Its dynamic sizes are those
  /// of the axes from `like` on.
  void addOutput(mlir::Value result, const mla::Axis &like);
  /// The same, with an axis in `like` for each of its leading ones.
  void addOutput(mlir::Value result, llvm::ArrayRef<mla::Axis> like);
  mlir::Value addWorkspace(mlir::ValueRange sizes, mlir::Type element);

  /// Emits a kernel's body. `passed` are its own copies of the plan's values.
  using BodyFn = llvm::function_ref<void(Emitter &b, const Scope &scope,
                                         mlir::ValueRange passed)>;
  /// Adds a kernel and its launch, unless `blocks` is always 0. `label` names
  /// it in reports, and `schedule` may be null. The body can use the program's
  /// arguments and outputs, and `passed`.
  void launch(const llvm::Twine &label, tile::ScheduleAttr schedule,
              mlir::Value blocks, mlir::ValueRange passed, BodyFn emitBody);

private:
  void declare();
  mlir::OperandRange getReturned() {
    return program.front().getTerminator()->getOperands();
  }

  mlir::func::FuncOp program, plan;
  mlir::ModuleOp kernels;
  Emitter b;
  Scope scope;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_PLAN_H
