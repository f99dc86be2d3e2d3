// Short forms of the ops that tiling emits most.

#ifndef MLAC_PASSES_SUPPORT_TILES_H
#define MLAC_PASSES_SUPPORT_TILES_H

#include "dialect/Tile/Tile.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlac {

inline constexpr llvm::StringLiteral kBatchAttr = "mla_tile.batch";
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline mlir::Value
emitMap(Emitter &b, llvm::ArrayRef<int64_t> shape,
        const tile::MapInputs &inputs,
        llvm::function_ref<mlir::Value(tile::MapScalars)> body) {
  return tile::MapOp::create(b, shape, inputs, body);
}

/// The vector of `element(i)`, for each i32 `i` below `size`.
inline mlir::Value
emitVector(Emitter &b, int64_t size,
           llvm::function_ref<mlir::Value(mlir::Value)> element) {
  return emitMap(b, size, {}, [&](tile::MapScalars at) {
    return element(at.coordinates[0]);
  });
}

inline mlir::Value emitFill(Emitter &b, llvm::ArrayRef<int64_t> shape,
                            double value) {
  return emitMap(b, shape, {}, [&](tile::MapScalars) { return b.f32(value); });
}

/// Each row of the f32 `tile` times its element of `factors`.
inline tile::MapOp emitScaledRows(Emitter &b, mlir::Value tile,
                                  mlir::Value factors) {
  return tile::MapOp::create(
      b, tile::getShape(tile),
      tile::MapInputs{.tiles = {tile}, .rows = {factors}},
      [&](tile::MapScalars in) { return b.mul(in[0], in[1]); });
}

/// A stage with one result.
inline mlir::Value emitStage(Emitter &b, llvm::StringRef name,
                             llvm::function_ref<mlir::Value()> body) {
  return tile::StageOp::create(
             b, name, [&] { return llvm::SmallVector<mlir::Value>{body()}; })
      .getResult(0);
}

/// A stage with none.
inline void emitEffectStage(Emitter &b, llvm::StringRef name,
                            llvm::function_ref<void()> body) {
  tile::StageOp::create(b, name, [&] {
    body();
    return llvm::SmallVector<mlir::Value>();
  });
}

inline llvm::SmallVector<mlir::Value> toIndices(Emitter &b,
                                                mlir::ValueRange integers) {
  return llvm::map_to_vector(
      integers, [&](mlir::Value integer) { return b.toIndex(integer); });
}

/// `tensor[indices]`, for indices of either i32 or index.
inline mlir::Value emitLoad(Emitter &b, mlir::Value tensor,
                            mlir::ValueRange indices) {
  return tile::LoadOp::create(b, tensor, toIndices(b, indices));
}

/// An i32 as it is, or the i32 nearest to an i64.
inline mlir::Value saturateToI32(Emitter &b, mlir::Value integer) {
  return integer.getType().isInteger(32)
             ? integer
             : b.toI32(b.min(b.max(integer, INT32_MIN), INT32_MAX));
}

/// `emitLoad` of a caller's index, page, length or offset, as an i32.
inline mlir::Value loadInteger(Emitter &b, mlir::Value tensor,
                               mlir::ValueRange indices) {
  return saturateToI32(b, emitLoad(b, tensor, indices));
}

/// `tensor[indices] = value`, for indices that are in range.
inline void emitStore(Emitter &b, mlir::Value value, mlir::Value tensor,
                      mlir::ValueRange indices) {
  mlir::memref::StoreOp::create(b, value, tensor, toIndices(b, indices));
}

/// A matmul's operand, with its scales if it has any.
struct ScaledTile {
  mlir::Value codes, scales = nullptr;
};

/// Each of `queries` times each of `keys`, in f32.
inline tile::ContractOp emitProducts(Emitter &b, ScaledTile queries,
                                     ScaledTile keys) {
  auto type = mlir::RankedTensorType::get(
      {tile::getShape(queries.codes).row(), tile::getShape(keys.codes).row()},
      b.getF32Type());
  return tile::ContractOp::create(b, type, queries.codes, keys.codes,
                                  /*acc=*/mlir::Value(), /*transposed=*/true,
                                  queries.scales, keys.scales, /*exact=*/false,
                                  /*narrowing=*/nullptr);
}

/// An identity map of `tile`. A role waits for another's tile in the first
/// stage that uses it, so this chooses where that wait is.
inline mlir::Value emitArrival(Emitter &b, mlir::Value tile) {
  return emitMap(b, tile::getTileType(tile.getType()).getShape(),
                 {.tiles = {tile}}, [](tile::MapScalars in) { return in[0]; });
}

/// `tile`, or a copy if no op of the present block gives it. A loop's body can
/// yield only such tiles.
inline mlir::Value emitComputed(Emitter &b, mlir::Value tile) {
  mlir::Operation *op = tile.getDefiningOp();
  return op && op->getBlock() == b.getInsertionBlock() ? tile
                                                       : emitArrival(b, tile);
}

/// `tile` with elements of another float type.
inline mlir::Value emitRounded(Emitter &b, mlir::Value tile, mlir::Type type) {
  if (getElementTypeOrSelf(tile) == type)
    return tile;
  return emitMap(b, tile::getShape(tile), {.tiles = {tile}},
                 [&](tile::MapScalars in) { return b.convert(in[0], type); });
}

/// The tile that `map` only rounds; null if `map` is null or does more.
inline mlir::Value findUnrounded(tile::MapOp map) {
  if (!map || map->getNumOperands() != 1 || map.getTiles().empty())
    return nullptr;
  mlir::Block &body = *map.getBody();
  auto rounding = body.getTerminator()
                      ->getOperand(0)
                      .getDefiningOp<mlir::arith::TruncFOp>();
  return rounding && rounding.getIn() == body.getArguments().back()
             ? map.getTiles().front()
             : mlir::Value();
}

inline mlir::Value emitReduce(Emitter &b, mla::Reduction kind, mlir::Value tile,
                              llvm::ArrayRef<int64_t> shape) {
  return tile::ReduceOp::create(
      b, mlir::RankedTensorType::get(shape, b.getF32Type()),
      *tile::symbolizeReductionKind(stringifyReduction(kind)), tile);
}

/// NaN, if a row has any.
inline mlir::Value emitRowMax(Emitter &b, mlir::Value tile) {
  return emitReduce(b, mla::Reduction::Maximum, tile,
                    tile::getShape(tile).row());
}

/// Has `mla-batch-loads` start the loads of `count` of `loop`'s iterations at a
/// time.
inline void batchIterations(mlir::Operation *loop, int64_t count) {
  if (count > 1)
    loop->setAttr(kBatchAttr, mlir::Builder(loop).getI64IntegerAttr(count));
}

/// Some rows of a tensor, in the terms of `mla_tile.gather`.
struct Rows {
  /// Leaves out the last axis, for a tensor that has columns.
  llvm::SmallVector<mlir::Value> origin;
  mlir::Value rows, outer;
  int64_t axis;

  /// The origin with `column`, if that is not null.
  llvm::SmallVector<mlir::Value> at(mlir::Value column) const {
    llvm::SmallVector<mlir::Value> indices = origin;
    if (column)
      indices.push_back(column);
    return indices;
  }

  /// A vector if there is no `width`. `element` is by default the tensor's.
  mlir::Value gather(Emitter &b, mlir::Value tensor, mlir::Value column,
                     std::optional<int64_t> width,
                     mlir::Type element = {}) const {
    llvm::SmallVector<int64_t> shape{tile::getShape(rows).row()};
    if (width)
      shape.push_back(*width);
    auto type = mlir::RankedTensorType::get(
        shape, element ? element : getElementTypeOrSelf(tensor));
    return tile::GatherOp::create(b, type, tensor, at(column), rows, outer,
                                  axis);
  }

  /// Whole rows of `width` elements, padded with zeros to whole granules.
  /// `column` must then be a constant.
  mlir::Value gatherPadded(Emitter &b, mlir::Value tensor, mlir::Value column,
                           int64_t width, mlir::Type element = {}) const {
    mlir::Value tile = gather(b, tensor, column, mla::padWidth(width), element);
    if (auto op = tile.getDefiningOp<tile::GatherOp>();
        width != mla::padWidth(width))
      op.setEnd(*mlir::getConstantIntValue(column) +
                width * op.getType().getElementTypeBitWidth() /
                    op.getTensor().getType().getElementTypeBitWidth());
    return tile;
  }

  /// Fetches and decodes whole rows, likewise padded. `scales` and `factor`,
  /// which scales the whole tensor, may be null. Several `formats` need a
  /// `choice`.
  mlir::Value decode(Emitter &b, mlir::Value tensor, mlir::Value scales,
                     llvm::ArrayRef<mla::FormatAttr> formats,
                     mlir::Type element, mlir::Value factor = nullptr,
                     mlir::Value choice = nullptr) const {
    auto type = mlir::RankedTensorType::get(
        {tile::getShape(rows).row(), mla::padWidth(formats.front().getWidth())},
        element);
    return tile::DecodeOp::create(
        b,
        tile::FetchOp::create(b, b.getType<tile::PackedType>(type, formats, 0),
                              tensor, at(b.index(0)), rows, outer, axis, scales,
                              choice),
        factor);
  }

  /// `column` is null for a vector. Given the `width` of rows that are padded,
  /// it leaves the padding out.
  void scatter(Emitter &b, mlir::Value values, mlir::Value tensor,
               mlir::Value column = nullptr, int64_t width = 0) const {
    tile::ScatterOp::create(b, values, tensor, at(column), rows, outer, axis,
                            width == mla::padWidth(width) ? 0 : width);
  }
};

} // namespace mlac

#endif // MLAC_PASSES_SUPPORT_TILES_H
