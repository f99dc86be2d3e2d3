// Turning a chain into a program, and a call of it.

#ifndef MLAC_PASSES_OUTLINING_EXTRACT_H
#define MLAC_PASSES_OUTLINING_EXTRACT_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "passes/Outlining/Chains.h"

namespace mlac {

class Extractor {
public:
  explicit Extractor(mlir::ModuleOp programs) : symbols(programs) {}

  /// Leaves an `mla_rt.call` in place of the chain's last op. The program is
  /// named after the function that first needs it.
  mlir::LogicalResult extract(const Chain &chain);

private:
  /// Returns the name of `program`, or of an earlier one that equals it.
  mlir::StringAttr add(mlir::OwningOpRef<mlir::func::FuncOp> program);

  mlir::SymbolTable symbols;
  llvm::DenseMap<mlir::Type, llvm::SmallVector<mlir::func::FuncOp>> byType;
};

} // namespace mlac

#endif // MLAC_PASSES_OUTLINING_EXTRACT_H
