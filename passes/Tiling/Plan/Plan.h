// Building a program's *plan*, which is the host code that checks a call and
// launches its kernels, and the module of those kernels.

#ifndef MLAC_PASSES_TILING_PLAN_PLAN_H
#define MLAC_PASSES_TILING_PLAN_PLAN_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/Target.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/Tiling/Plan/Kernel.h"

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
  const Target &getTarget() const { return target; }
  /// Makes the tensor `alias` stand for what the argument `buffer` holds.
  void bindAlias(mlir::Value alias, mlir::Value buffer);
  /// The host's copy of one of the program's sizes, or of a comparison of them.
  mlir::Value evaluate(mlir::Value scalar);
  /// As an index. `axis` is static, or that of an argument or an earlier
  /// result.
  mlir::Value getSize(const mla::Axis &axis);

  // Checks, which run before all else.

  /// `{0}`, `{1}`... in `message` stand for `values`.
  void require(mlir::Value condition, const std::string &message,
               mlir::ValueRange values = {});
  void requireMatches(llvm::ArrayRef<mla::AxisMatch> matches);
  /// That the count `found` of `what`, which `tensor` has, is within `limit`.
  void requireAtMost(mlir::Value tensor, mlir::Value found,
                     llvm::StringRef what, int64_t limit = kMaxCount);
  /// That kernels can count `axis`, whose elements are `what`.
  void requireCountable(llvm::StringRef what, const mla::Axis &axis,
                        int64_t limit = kMaxCount);
  void requireCache(const mla::Cache &cache);
  void requireScales(const mla::Cache &cache);
  /// An argument or a constant, as an index, which must be within the limits.
  /// Its op calls it `what`.
  mlir::Value getCount(llvm::StringRef what, mlir::Value scalar, int64_t least,
                       int64_t most);

  /// Gives `result` sizes, for its leading axes. Static axes need none.
  void setSizes(mlir::Value result, llvm::ArrayRef<mlir::Value> leading);
  /// Also declares it: as an output, or in the workspace if only ops read it.
  void addResult(mlir::Value result, llvm::ArrayRef<mlir::Value> leading);
  /// The same, with the sizes of the axes from `like` on.
  void addOutput(mlir::Value result, const mla::Axis &like);
  /// The same, with an axis in `like` for each of its leading ones.
  void addOutput(mlir::Value result, llvm::ArrayRef<mla::Axis> like);
  mlir::Value addWorkspace(mlir::ValueRange sizes, mlir::Type element);

  /// `launchKernel`, for a kernel whose scope has all the program's values.
  void launch(const llvm::Twine &label, tile::ScheduleAttr schedule,
              mlir::Value blocks, llvm::function_ref<void(Kernel &)> emitBody);

private:
  void declare();
  bool isReturned(mlir::Value result);
  mlir::OperandRange getReturned() {
    return program.front().getTerminator()->getOperands();
  }

  mlir::func::FuncOp program, plan;
  mlir::ModuleOp kernels;
  const Target &target;
  Emitter b;
  Scope scope;
  llvm::SmallVector<mlir::Value> aliases;
  llvm::MapVector<mlir::Value, llvm::SmallVector<mlir::Value>> resultSizes;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_PLAN_PLAN_H
