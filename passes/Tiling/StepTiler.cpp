#include "passes/Tiling/StepTiler.h"

#include "dialect/MLA/RowProgram.h"
#include "passes/Support/Kernels.h"
#include "passes/Tiling/Plan/RowRules.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

StepTiler::StepTiler(const Reader &reader, ScheduleAttr schedule)
    : RowTiler(reader.b, reader.scope, *getTarget(reader.op)), reader(reader),
      op(reader.op), schedule(schedule), tokens(schedule.getTokens()),
      stepStages(op) {
  pads = op.isPadded();
}

void StepTiler::openStages(ArrayRef<StringRef> names) {
  for (StringRef name : names)
    stages[name] =
        StageOp::create(b, name, [] { return SmallVector<Value>(); });
}

void StepTiler::enterStage(StringRef name) {
  b.setInsertionPoint(stages.lookup(name).getBody()->getTerminator());
}

void StepTiler::closeStages() {
  for (StageOp stage : llvm::make_second_range(stages))
    updateResults(stage);
}

/// The role that would have read the queries is ahead of the one that computes
/// them, so can bring them into the cache.
void StepTiler::emitQueryPrefetch() {
  auto reads = op.getPrologue().getOps<mla::RowOp>();
  if (!target.asGpu() || !target.asGpu()->getLimits().hasBulkPrefetch ||
      rows.varying.size() != 1 || llvm::none_of(reads, [&](mla::RowOp row) {
        return row.getTensor() == op.getQuery() && needsAlignedRows(row);
      }))
    return;
  RankedTensorType type = op.getQuery().getType();
  auto element = dyn_cast<FloatType>(type.getElementType());
  if (!element || !mla::isValidWidth(type.getShape().back()))
    return;
  SmallVector<Value> origin = toIndices(b, rows.fixed);
  origin.append(2, b.index(0));
  Value first = rows.varying.back()(b.i32(0));
  Value count =
      b.min(b.sub(reader.getSize(op.getHeadAxis()), first), rows.size);
  PrefetchOp::create(
      b, scope[op.getQuery()], origin, first, count, std::ssize(rows.fixed),
      mla::FormatAttr::getPlain(type.getShape().back(), element));
}

void StepTiler::emitPrologue() {
  Block &body = op.getPrologue().front();
  bool computes = llvm::any_of(body, [](Operation &inner) {
    return !isa<mla::RowOp>(inner) &&
           !inner.hasTrait<OpTrait::ConstantLike>() &&
           llvm::any_of(inner.getResults(), mla::isFeatureVector);
  });
  openStages(stage::kQuery);
  if (computes)
    openStages(stage::kPrologue);
  hoistPoint = stages[stage::kQuery];
  OpBuilder::InsertionGuard guard(b);
  enterStage(stage::kQuery);
  if (computes) {
    emitQueryPrefetch();
    enterStage(stage::kPrologue);
  }
  emitBlock(body);
  for (Value resident : op.getResident()) {
    Value initial = op.getInitial(resident);
    if (mla::isFeatureVector(resident))
      tiles.map(resident, getTile(initial));
    else
      alias(resident, initial);
  }
}

ValueRange StepTiler::emitLoop(Value length,
                               function_ref<KeyTile(Value)> emitKeys) {
  hoistPoint = nullptr;
  auto initial = llvm::map_to_vector(op.getState(), [&](Value state) {
    return getTile(op.getInitial(state));
  });
  auto trips = CountTilesOp::create(b, length, tokens);
  // A stage that the step fills before the loop must follow what is hoisted.
  StageOp early = stages.lookup(stage::kWeights);
  hoistPoint = early ? early : trips.getOperation();
  auto emitTrip = [&](Value number, Emitter::State state) {
    trip = emitKeys(number);
    openStages(stepStages.getAll());
    OpBuilder::InsertionGuard guard(b);
    Block &step = op.getStep().front();
    emitBlock(step, state);
    for (auto [next, value] : llvm::zip(state, mla::getYielded(step))) {
      // A loop carries only what its stages compute.
      enterStage(stepStages.getStateStage(value));
      next = tiles.lookupOrNull(value);
      if (!next)
        next = mla::isFeatureVector(value) ? getTile(value)
                                           : emitScalarTile(value);
    }
  };
  return b.loop(b.i32(0), trips, 1, initial, emitTrip);
}

Value StepTiler::emitMask(Value tile, Value starts, Value ends, double fill) {
  MapInputs inputs{.tiles = {tile}, .columns = {getKeyVector(trip.positions)}};
  for (Value bounds : {ends, starts})
    if (bounds)
      inputs.rows.push_back(bounds);
  auto masked = MapOp::create(b, getShape(tile), inputs, [&](MapScalars in) {
    Value key = in.elements.back();
    Value isVisible = ends ? b.inRange(key, in[1]) : b.atLeast(key, 0);
    if (starts)
      isVisible = b.bitAnd(isVisible, b.atLeast(key, in[2]));
    return b.select(isVisible, in[0], fill);
  });
  masked.setUnlessInRange(true);
  return masked;
}

void StepTiler::emitDot(mla::DotOp dot) {
  ContractOp products = emitProducts(b, {getTile(dot.getRow())}, {trip.keys});
  if (dot.getAsStored())
    products.setNarrowing(Narrowing::Stored);
  else if (std::optional<mla::Lossy> lossy = op.getLossy())
    products.setNarrowing(lossy == mla::Lossy::Fp4 ? Narrowing::Fp4
                                                   : Narrowing::Fp8);
  tiles.map(dot.getProducts(), checkProducts(products));
  if (dot.getScales())
    tiles.map(dot.getScales(), trip.scales);
}

void StepTiler::emitKeyMap(mla::MapOp map) {
  ElementInputs element;
  MapInputs &inputs = element.inputs;
  for (Value input : map.getInputs()) {
    Value tile = tiles.lookup(input);
    if (tile == trip.scales)
      tile = getKeyVector(tile);
    bool isColumn = getTileType(tile.getType()).getRank() == 1;
    (isColumn ? inputs.columns : inputs.tiles).push_back(tile);
    element.isColumn.push_back(isColumn);
  }
  bool needsKeys =
      llvm::any_of(map.getBody()->getOps<mla::CoordinateOp>(), [](auto own) {
        return own.getKind() == mla::Coordinate::Key;
      });
  if (needsKeys && !trip.getFirst)
    inputs.columns.push_back(getKeyVector(trip.positions));
  element.getColumn = [&](MapScalars in) {
    return trip.getFirst ? b.add(trip.getFirst(), in.coordinates[1])
                         : in.elements.back();
  };
  Coord shape = inputs.tiles.empty() ? Coord(rows.size, tokens)
                                     : getShape(inputs.tiles[0]);
  emitMapOp(map, shape, std::move(element));
}

void StepTiler::emitOp(Operation *inner) {
  if (inner->getParentRegion() == &op.getStep())
    enterStage(stepStages.get(inner));
  auto map = dyn_cast<mla::MapOp>(inner);
  if (auto dot = dyn_cast<mla::DotOp>(inner))
    emitDot(dot);
  else if (map && mla::isKeyVector(map))
    emitKeyMap(map);
  else if (!emitKeyOp(inner))
    RowTiler::emitOp(inner);
}

} // namespace mlac
