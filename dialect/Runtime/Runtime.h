// The `mla_rt` dialect: how another compiler's code calls a compiled program.

#ifndef MLAC_DIALECT_RUNTIME_RUNTIME_H
#define MLAC_DIALECT_RUNTIME_RUNTIME_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialect/Runtime/Dialect.h.inc"

#define GET_OP_CLASSES
#include "dialect/Runtime/Ops.h.inc"

namespace mlac::rt {

/// The `mlac_type` of a scalar or of a tensor's elements, if there is one.
std::optional<int32_t> getTypeCode(mlir::Type type);

/// Whether an `mlac_value` can describe a value of this type.
bool isPassable(mlir::Type type);

} // namespace mlac::rt

#endif // MLAC_DIALECT_RUNTIME_RUNTIME_H
