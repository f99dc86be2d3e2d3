#ifndef MLAC_PASSES_TILING_SCOPE_H
#define MLAC_PASSES_TILING_SCOPE_H

#include "dialect/MLA/MLA.h"
#include "dialect/Tile/Tile.h"
#include "mlir/IR/IRMapping.h"

namespace mlac {

/// The Model level's values, as a launch plan or a kernel sees them: tensors
/// are memrefs, and scalars are computed again.
class Scope {
public:
  void bind(mlir::Value model, mlir::Value local) { values.map(model, local); }

  /// Null for a result that nothing reads, or that is not yet computed.
  mlir::Value operator[](mlir::Value model) const {
    return values.lookupOrNull(model);
  }

  /// As an index.
  mlir::Value getSize(Emitter &b, const mla::Axis &axis) const;

  /// Emits a scalar op whose operands are bound, and binds its results.
  void emitScalar(Emitter &outer, mlir::Operation *op);
  /// The same for each such op of `block`.
  void emitScalars(Emitter &outer, mlir::Block &block);

private:
  mlir::IRMapping values;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_SCOPE_H
