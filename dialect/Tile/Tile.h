// The `mla_tile` dialect: how a program executes.

#ifndef MLAC_DIALECT_TILE_TILE_H
#define MLAC_DIALECT_TILE_TILE_H

#include "dialect/MLA/MLA.h"
#include "lib/Layout/Layout.h"
#include "lib/Support/Emitter.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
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

/// Emits one of the regions of a `seek`, which is a search in a prefix sum.
using SeekFn = llvm::function_ref<llvm::SmallVector<mlir::Value>(mlir::Value)>;

/// What a `seek` finds for one target: the index at which the prefix sum passes
/// it, that index's own term, and the sums before it.
struct SearchResult {
  mlir::Value index, own;
  llvm::SmallVector<mlir::Value, 2> sums;
};

/// Whether an element is two FP4 codes.
inline bool isPair(mlir::Type element) { return element.isInteger(8); }

/// The size of a matrix in registers or in a slot, in *codes*: stored numbers,
/// of which a byte of FP4 has two.
Coord countCodes(mlir::Value matrix);

/// The type of each of those codes.
mlir::FloatType getCodeType(mlir::Value matrix);

/// One operand of an MMA, with its block scales.
struct Side {
  /// `scales` may be null.
  mlir::Value factor, scales;
  /// The operand's axis that is summed over, and the result's axis that its
  /// other one becomes.
  int reductionAxis, resultAxis;

  mlir::Type getElement() const;
  /// The block of codes that one element of `factor` or of `scales` is for.
  Coord getUnit(mlir::Value operand) const;
};

/// An MMA, with its operands as the instructions' A and B.
struct Product {
  Side a, b;
  /// The result's shape, and the length k of the sum.
  Coord size;
  int64_t depth;
};

/// The effects of an op that reads those of its operands that are slots.
void readSlots(
    mlir::Operation *op,
    llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance> &effects);

/// Checks that there is an index for each axis of `tensor`.
mlir::LogicalResult verifyIndices(mlir::Operation *op, mlir::MemRefType tensor,
                                  mlir::ValueRange indices);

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

/// The ring of `slot`, if that is in tensor memory; otherwise null.
RingOp getTensorRing(mlir::Value slot);

/// The layout of a tile or a future, which must have one.
ThreadLayout getThreadLayout(mlir::Value value);

} // namespace mlac::tile

#endif // MLAC_DIALECT_TILE_TILE_H
