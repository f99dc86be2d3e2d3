// Turns a program for one row into tile ops for a tile of rows.
//
// With 64 rows and 32 keys to a tile, a row program's values become:
//
//   a scalar that all rows share    the same scalar
//   any other scalar                tensor<64xf32>
//   tensor<128xf32>, of features    tensor<64x128xf32>
//   tensor<?xf32>, of keys          tensor<64x32xf32>
//
// A row's scalar ops are not tiled one by one. Where a vector op needs a
// scalar, its whole expression becomes one `mla_tile.map`.

#ifndef MLAC_PASSES_TILING_ROWTILER_H
#define MLAC_PASSES_TILING_ROWTILER_H

#include "lib/Target/Target.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "passes/Tiling/RowTile.h"
#include "passes/Tiling/Scope.h"

namespace mlac {

class RowTiler {
public:
  RowTiler(Emitter &b, const Scope &scope, const Target &target)
      : b(b), scope(scope), target(target) {}
  virtual ~RowTiler() = default;

  /// Tiles `block`'s ops at the insertion point, given its arguments' tiles.
  void emitBlock(mlir::Block &block, mlir::ValueRange arguments = {});
  /// Emits the tile of `value` unless it has one. Its block must be tiled.
  mlir::Value getTile(mlir::Value value);
  llvm::SmallVector<mlir::Value> getYieldedTiles(mlir::Block &block);
  /// Scatters the rows of `value` to `tensor`.
  void write(mlir::Value value, mlir::Value tensor);

  RowTile rows;
  /// If set, tiles have only `count` of each row's `width` features, from
  /// `first`, an i32. A shorter vector is cut in proportion.
  struct Columns {
    int64_t width, count;
    mlir::Value first;
  };
  std::optional<Columns> columns;
  /// Whether tiles of features are padded to whole granules.
  bool pads = false;
  /// If set, what depends on no tile goes before this op. That keeps it out of
  /// a loop, which then also hides the latency of its loads.
  mlir::Operation *hoistPoint = nullptr;

protected:
  virtual void emitOp(mlir::Operation *op);
  /// Moves the insertion point to where a scalar of the state or of a reduction
  /// is computed, for an op at the present one.
  virtual void moveToScalars() {}
  /// What one element of a `map` needs beyond its inputs and the row's scalars.
  struct ElementInputs {
    tile::MapInputs inputs;
    /// For each of the op's inputs, whether it is among the `columns`.
    llvm::SmallVector<bool> isColumn;
    /// Emits the `key` or `feature` coordinate, as an i32.
    std::function<mlir::Value(tile::MapScalars)> getColumn;
  };
  void emitMapOp(mla::MapOp op, Coord shape, ElementInputs element);
  /// One map for `scalar`, which `finish` may then change for each row.
  mlir::Value emitScalarTile(
      mlir::Value scalar,
      llvm::function_ref<mlir::Value(mlir::Value, mlir::Value row)> finish =
          nullptr);
  int64_t countColumns(mlir::Value vector) const;
  /// Runs `emit` at `hoistPoint`, if there is one.
  mlir::Value hoist(llvm::function_ref<mlir::Value()> emit);
  /// Makes a block's argument stand for a value of another block.
  void alias(mlir::Value argument, mlir::Value value) {
    aliases.map(argument, value);
  }

  Emitter &b;
  /// Has the values that all rows share.
  Scope scope;
  const Target &target;
  mlir::IRMapping tiles;

private:
  /// The ops that compute a scalar, in order, and the tiles that they take.
  struct Expression {
    llvm::SetVector<mlir::Operation *> ops;
    llvm::SetVector<mlir::Value> leaves;
  };
  Expression findExpression(mlir::Value scalar);
  /// Where `read` finds one of the tile's rows.
  llvm::SmallVector<mlir::Value> getIndices(mla::RowOp read, mlir::Value row);
  mlir::Value emitSource(mlir::Operation *op, mlir::Value row);
  mlir::Value getUniform(mlir::Value scalar) {
    return scope[aliases.lookupOrDefault(scalar)];
  }
  /// Of a whole row of the feature vector's tile.
  int64_t getPaddedWidth(mlir::Value vector) const;
  mlir::Value getFirstColumn(mlir::Value vector);

  void emitScalarOp(mlir::Operation *op);
  void emit(mla::RowOp op);
  void emit(mla::CoordinateOp op);
  void emit(mla::MapOp op);
  void emit(mla::ReduceOp op);
  void emit(mla::SwapFeaturesOp op);
  void emit(mla::NarrowOp op);
  void emit(mlir::scf::ForOp op);

  mlir::IRMapping aliases;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_ROWTILER_H
