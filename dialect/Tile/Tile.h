// The `mla_tile` dialect: how a program executes.

#ifndef MLAC_DIALECT_TILE_TILE_H
#define MLAC_DIALECT_TILE_TILE_H

#include "dialect/MLA/MLA.h"
#include "lib/Layout/Layout.h"
#include "lib/Support/Emitter.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TensorEncoding.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialect/Tile/Dialect.h.inc"
#include "dialect/Tile/Enums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialect/Tile/Attrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialect/Tile/Types.h.inc"

namespace mlac::tile {

/// The operands of a `map`.
struct MapInputs {
  llvm::SmallVector<mlir::Value, 2> tiles, rows, columns;
};

/// The arguments of a `map`'s region. `elements` follow the operands' order.
struct MapScalars {
  mlir::ValueRange coordinates, elements;
  mlir::Value operator[](size_t index) const { return elements[index]; }
};

/// Emits one of a `seek`'s regions.
using SeekFn = llvm::function_ref<llvm::SmallVector<mlir::Value>(mlir::Value)>;

/// What a `seek` finds for one target.
struct Sought {
  mlir::Value index, own;
  llvm::SmallVector<mlir::Value, 2> sums;
};

/// A factor of a product.
struct Side {
  mlir::Value factor;
  /// The factor's axis that is summed over, and the result's axis that its
  /// other one becomes.
  int reductionAxis, resultAxis;
};

/// Checks that a channel op's signal is sent from a role, to a known channel.
mlir::LogicalResult verifySignal(mlir::Operation *op);

} // namespace mlac::tile

#define GET_OP_CLASSES
#include "dialect/Tile/Ops.h.inc"

namespace mlac::tile {

/// The tile that `type` is, or is the future or the packed form of; otherwise
/// null.
mlir::RankedTensorType getTileType(mlir::Type type);

/// `type`, which is one of those, for another tile.
mlir::Type withTileType(mlir::Type type, mlir::RankedTensorType tile);

/// The size of a tile, a future or a slot.
Coord getShape(mlir::Value value);

/// The layout of a tile or a future, which must have one.
ThreadLayout getThreadLayout(mlir::Value value);

} // namespace mlac::tile

#endif // MLAC_DIALECT_TILE_TILE_H
