#include "passes/Tiling/RowTiler.h"

#include "dialect/MLA/RowProgram.h"
#include "lib/Target/GpuTarget.h"
#include "mlir/Transforms/RegionUtils.h"
#include "passes/Support/Encode.h"
#include "passes/Support/StoredRows.h"
#include "passes/Tiling/Plan/RowRules.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// A GPU overlaps the loads of this many iterations of a row program's loop.
constexpr int64_t kLoopBatch = 4;

/// Tiles hold no `index`. A coordinate other than a position fits an i32.
static Type getHeldType(Value scalar) {
  if (!scalar.getType().isIndex())
    return scalar.getType();
  auto coordinate = scalar.getDefiningOp<mla::CoordinateOp>();
  bool isSmall =
      coordinate && coordinate.getKind() != mla::Coordinate::Position;
  return IntegerType::get(scalar.getContext(), isSmall ? 32 : 64);
}

static Value fromHeld(Emitter &b, Value held, Value scalar) {
  return scalar.getType().isIndex() ? b.toIndex(held) : held;
}

Value RowTiler::hoist(function_ref<Value()> emit) {
  OpBuilder::InsertionGuard guard(b);
  if (hoistPoint)
    b.setInsertionPoint(hoistPoint);
  return emit();
}

int64_t RowTiler::getPaddedWidth(Value vector) const {
  return pads ? mla::padWidth(mla::getWidth(vector)) : mla::getWidth(vector);
}

int64_t RowTiler::countColumns(Value vector) const {
  int64_t width = getPaddedWidth(vector);
  return columns ? columns->count * width / columns->width : width;
}

Value RowTiler::getFirstColumn(Value vector) {
  return columns
             ? b.div(columns->first, columns->width / getPaddedWidth(vector))
             : b.i32(0);
}

//===- Scalars ------------------------------------------------------------===//

RowTiler::Expression RowTiler::findExpression(Value scalar) {
  Expression found;
  // Each op is visited twice: before its operands, and after them.
  SmallVector<std::pair<Value, bool>> stack{{scalar, false}};
  while (!stack.empty()) {
    auto [named, isReady] = stack.pop_back_val();
    Value value = aliases.lookupOrDefault(named);
    Operation *op = value.getDefiningOp();
    if (scope[value] || found.ops.contains(op))
      continue;
    if (tiles.contains(value)) {
      found.leaves.insert(value);
    } else if (isReady) {
      found.ops.insert(op);
    } else {
      stack.emplace_back(value, true);
      for (Value operand : op->getOperands())
        stack.emplace_back(operand, false);
    }
  }
  return found;
}

SmallVector<Value> RowTiler::getIndices(mla::RowOp read, Value row) {
  auto nextIndex = read.getIndices().begin();
  return llvm::map_to_vector(read.getAxes(), [&](int64_t axis) {
    return axis == mla::RowOp::kIndexed ? getUniform(*nextIndex++)
                                        : rows.getIndex(axis, row);
  });
}

/// The last result of a scalar `mla.row` or an `mla.coordinate`, for one row.
Value RowTiler::emitSource(Operation *op, Value row) {
  if (auto coordinate = dyn_cast<mla::CoordinateOp>(op)) {
    switch (coordinate.getKind()) {
    case mla::Coordinate::Request:
      return b.toIndex(rows.request);
    case mla::Coordinate::Position:
      return rows.getPosition(row);
    case mla::Coordinate::Query:
      return b.toIndex(rows.getIndex(rows.getRank() - 2, row));
    default:
      return b.toIndex(rows.getIndex(rows.getRank() - 1, row));
    }
  }
  auto read = cast<mla::RowOp>(op);
  SmallVector<Value> indices = getIndices(read, row);
  if (read.getScale())
    return StoredRows(b, read.getStorage(), scope[read.getTensor()],
                      scope[read.getScales()])
        .loadScale(indices);
  return emitLoad(b, scope[read.getTensor()], indices);
}

Value RowTiler::emitScalarTile(Value scalar,
                               function_ref<Value(Value, Value)> finish) {
  scalar = aliases.lookupOrDefault(scalar);
  Expression expression = findExpression(scalar);
  SmallVector<Value> leaves(expression.leaves.getArrayRef());
  MapInputs inputs;
  for (Value leaf : leaves)
    inputs.tiles.push_back(tiles.lookup(leaf));
  // A load would otherwise start only once the leaves are ready.
  if (hoistPoint && !leaves.empty())
    expression.ops.remove_if([&](Operation *op) {
      if (!isa<mla::RowOp>(op))
        return false;
      leaves.push_back(op->getResults().back());
      inputs.tiles.push_back(getTile(leaves.back()));
      return true;
    });

  return emitMap(b, rows.size, inputs, [&](MapScalars in) {
    Value row = in.coordinates[0];
    Scope own = scope;
    for (auto [leaf, element] : llvm::zip(leaves, in.elements))
      own.bind(leaf, fromHeld(b, element, leaf));
    for (Operation *op : expression.ops) {
      if (!mla::isScalarOp(op)) {
        own.bind(op->getResults().back(), emitSource(op, row));
        continue;
      }
      for (Value operand : op->getOperands())
        own.bind(operand, own[aliases.lookupOrDefault(operand)]);
      own.emitScalar(b, op);
    }
    Value result = own[scalar];
    if (scalar.getType().isIndex())
      result = b.convert(result, getHeldType(scalar));
    return finish ? finish(result, row) : result;
  });
}

Value RowTiler::getTile(Value value) {
  value = aliases.lookupOrDefault(value);
  if (Value tile = tiles.lookupOrNull(value))
    return tile;
  if (mla::isFeatureVector(value))
    return emitMap(b, {rows.size, countColumns(value)}, {}, [&](MapScalars) {
      return arith::ConstantOp::create(b, mla::getSplatElement(value));
    });
  // Each user gets a tile of its own, which may then have a layout of its own.
  if (findExpression(value).leaves.empty())
    return hoist([&] { return emitScalarTile(value); });
  OpBuilder::InsertionGuard guard(b);
  moveToScalars();
  return emitScalarTile(value);
}

/// Emits an op that is the same for all rows. Any other waits for a user.
void RowTiler::emitScalarOp(Operation *op) {
  if (!llvm::all_of(op->getOperands(),
                    [&](Value operand) { return getUniform(operand); }))
    return;
  for (Value operand : op->getOperands())
    scope.bind(operand, getUniform(operand));
  hoist([&] {
    scope.emitScalar(b, op);
    return Value();
  });
}

void RowTiler::emit(mla::CoordinateOp op) {
  if (op.getKind() == mla::Coordinate::Request)
    scope.bind(op, hoist([&] { return emitSource(op, nullptr); }));
}

//===- Vectors ------------------------------------------------------------===//

void RowTiler::emit(mla::RowOp op) {
  if (!op.hasFeatures())
    return;
  // A gather moves whole bytes.
  if (Value vector = op.getValue(); getElementTypeOrSelf(vector).isInteger(1))
    return tiles.map(
        vector,
        emitMap(b, {rows.size, countColumns(vector)}, {}, [&](MapScalars in) {
          SmallVector<Value> at = getIndices(op, in.coordinates[0]);
          at.push_back(b.add(in.coordinates[1], getFirstColumn(vector)));
          return emitLoad(b, scope[op.getTensor()], at);
        }));
  auto indices = llvm::map_to_vector(
      op.getIndices(), [&](Value index) { return getUniform(index); });
  auto [tensor, located] =
      rows.locate(b, scope[op.getTensor()], op.getAxes(), indices);
  Value vector = op.getValue();
  if (op.decodes()) {
    StoredRows stored(b, op.getStorage(), tensor, scope[op.getScales()]);
    return tiles.map(vector,
                     stored.gather(located, getElementTypeOrSelf(vector),
                                   /*appliesRowScale=*/!op.getScale()));
  }
  Value tile = located.gather(b, tensor, b.toIndex(getFirstColumn(vector)),
                              countColumns(vector));
  auto gather = tile.getDefiningOp<GatherOp>();
  gather.setUnaligned(!needsAlignedRows(op));
  if (getPaddedWidth(vector) != mla::getWidth(vector))
    gather.setEnd(mla::getWidth(vector));
  tiles.map(vector, tile);
}

void RowTiler::emitMapOp(mla::MapOp op, Coord shape, ElementInputs element) {
  // The row's scalars that the region takes from outside, or asks for inside.
  SetVector<Value> scalars;
  getUsedValuesDefinedAbove(op.getRegion(), scalars);
  auto isOfColumn = [](mla::CoordinateOp coordinate) {
    return coordinate.getKind() == mla::Coordinate::Key ||
           coordinate.getKind() == mla::Coordinate::Feature;
  };
  for (auto coordinate : op.getBody()->getOps<mla::CoordinateOp>())
    if (!isOfColumn(coordinate)) {
      emit(coordinate);
      scalars.insert(coordinate);
    }
  Scope own = scope;
  scalars.remove_if([&](Value scalar) {
    if (Value uniform = getUniform(scalar))
      own.bind(scalar, uniform);
    return own[scalar] != nullptr;
  });
  MapInputs &inputs = element.inputs;
  for (Value scalar : scalars)
    inputs.rows.push_back(getTile(scalar));

  tiles.map(op.getResult(), emitMap(b, shape, inputs, [&](MapScalars in) {
              size_t nextTile = 0, nextRow = inputs.tiles.size(),
                     nextColumn = nextRow + inputs.rows.size();
              for (auto [argument, isColumn] :
                   llvm::zip(op.getBody()->getArguments(), element.isColumn))
                own.bind(argument, in[isColumn ? nextColumn++ : nextTile++]);
              for (Value scalar : scalars)
                own.bind(scalar, fromHeld(b, in[nextRow++], scalar));
              for (auto coordinate : op.getBody()->getOps<mla::CoordinateOp>())
                if (isOfColumn(coordinate))
                  own.bind(coordinate, b.toIndex(element.getColumn(in)));
              own.emitScalars(b, *op.getBody());
              return own[mla::getYielded(*op.getBody()).front()];
            }));
}

void RowTiler::emit(mla::MapOp op) {
  Coord shape(rows.size, countColumns(op));
  ElementInputs element{.getColumn = [&](MapScalars in) {
    return b.add(in.coordinates[1], getFirstColumn(op));
  }};
  for (Value input : op.getInputs()) {
    Value tile = getTile(input);
    if (getShape(tile) != shape)
      tile = RepeatOp::create(
          b, RankedTensorType::get(shape, getElementTypeOrSelf(tile)), tile);
    element.inputs.tiles.push_back(tile);
    element.isColumn.push_back(false);
  }
  emitMapOp(op, shape, std::move(element));
}

void RowTiler::emit(mla::ReduceOp op) {
  SmallVector<int64_t> shape{rows.size};
  if (mla::isFeatureVector(op))
    shape.push_back(countColumns(op));
  tiles.map(op.getResult(),
            emitReduce(b, op.getKind(), getTile(op.getVector()), shape));
}

void RowTiler::emit(mla::SwapFeaturesOp op) {
  Value tile = getTile(op.getVector());
  tiles.map(op.getResult(),
            SwapColumnsOp::create(b, tile.getType(), tile, op.getDistance()));
}

void RowTiler::emit(mla::NarrowOp op) {
  auto type = cast<FloatType>(op.getType().getElementType());
  Value tile = getTile(op.getVector());
  Coord shape = getShape(tile);
  const GpuTarget *gpu = target.asGpu();
  bool hasInstruction = gpu && gpu->narrowsTo(type);
  Value clamped =
      hasInstruction && gpu->getLimits().narrowingSaturates
          ? tile
          : emitMap(b, shape, {.tiles = {tile}}, [&](MapScalars in) {
              return emitSaturated(b, in[0], type);
            });
  if (hasInstruction)
    return tiles.map(op.getResult(),
                     EncodeOp::create(b, RankedTensorType::get(shape, type),
                                      /*scales=*/Type(), clamped)
                         .getCodes());
  tiles.map(op.getResult(),
            emitMap(b, shape, {.tiles = {clamped}}, [&](MapScalars in) {
              return emitNarrowing(b, in[0], type);
            }));
}

void RowTiler::emit(scf::ForOp op) {
  auto getTiles = [&](ValueRange values) {
    return llvm::map_to_vector(values, [&](Value own) { return getTile(own); });
  };
  auto emitBody = [&](Value trip, Emitter::State state) {
    scope.bind(op.getInductionVar(), trip);
    tiles.map(op.getRegionIterArgs(), state);
    emitBlock(*op.getBody());
    for (auto [next, tile] : llvm::zip(state, getTiles(op.getYieldedValues())))
      next = emitComputed(b, tile);
  };
  ValueRange last =
      b.loop(getUniform(op.getLowerBound()), getUniform(op.getUpperBound()),
             getUniform(op.getStep()), getTiles(op.getInitArgs()), emitBody);
  tiles.map(op.getResults(), last);
  if (target.asGpu() && !last.empty())
    batchIterations(last.front().getDefiningOp<scf::ForOp>(), kLoopBatch);
}

void RowTiler::emitOp(Operation *op) {
  llvm::TypeSwitch<Operation *>(op)
      .Case<mla::CoordinateOp, mla::MapOp, mla::NarrowOp, mla::ReduceOp,
            mla::RowOp, mla::SwapFeaturesOp, scf::ForOp>(
          [&](auto known) { emit(known); })
      .Default([&](Operation *) {
        // A constant vector is filled where it is used.
        if (mla::isScalarOp(op))
          emitScalarOp(op);
      });
}

void RowTiler::emitBlock(Block &block, ValueRange arguments) {
  tiles.map(block.getArguments().take_back(arguments.size()), arguments);
  Location around = b.getLoc();
  for (Operation &op : block) {
    b.setLoc(op.getLoc());
    emitOp(&op);
  }
  b.setLoc(around);
}

SmallVector<Value> RowTiler::getYieldedTiles(Block &block) {
  return llvm::map_to_vector(mla::getYielded(block),
                             [&](Value value) { return getTile(value); });
}

void RowTiler::write(Value value, Value tensor) {
  bool hasFeatures = mla::isFeatureVector(value);
  Value tile = hasFeatures ? getTile(value) : emitScalarTile(value);
  auto axes = llvm::to_vector(llvm::seq(rows.getRank()));
  rows.locate(b, tensor, axes)
      .rows.scatter(b, tile, tensor,
                    hasFeatures ? b.toIndex(getFirstColumn(value)) : nullptr,
                    hasFeatures && pads ? mla::getWidth(value) : 0);
}

} // namespace mlac
