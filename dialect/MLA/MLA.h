// The `mla` dialect: what sparse attention computes.

#ifndef MLAC_DIALECT_MLA_MLA_H
#define MLAC_DIALECT_MLA_MLA_H

#include "dialect/MLA/Cache.h"
#include "dialect/MLA/Computation.h"
#include "dialect/MLA/Shapes.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialect/MLA/Dialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialect/MLA/Attrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialect/MLA/Types.h.inc"

#include "dialect/MLA/Reader.h.inc"

#define GET_OP_CLASSES
#include "dialect/MLA/Ops.h.inc"

namespace mlac::mla {

/// The elements that share a scale in the MX formats.
inline constexpr int64_t kMxGroup = 32;

/// Whether `op` is one that a score region may hold: scalar arithmetic, or a
/// read of a tensor's element or size.
bool isScalarOp(mlir::Operation *op);

/// The ops that `view` is made of, in order, as far as they are known.
llvm::SmallVector<GatherKVOp> getGathers(mlir::Value view);

/// Whether one `tensor_scale`, or none, serves them all. If not, each is
/// multiplied into its rows, which rounds them.
bool haveOneTensorScale(llvm::ArrayRef<GatherKVOp> gathers);

} // namespace mlac::mla

#endif // MLAC_DIALECT_MLA_MLA_H
