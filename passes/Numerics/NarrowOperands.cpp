// Makes MMAs take a cache's FP8 or FP4 as it is stored, so that nothing is
// decoded on its way to shared memory. A schedule asks for that with `factors`,
// unless the queries are stored in the same type. Tiling always emits the
// decoding, which this pass removes.

#include "passes/Numerics/NarrowWeights.h"
#include "passes/Passes.h"
#include "passes/Prepare/Factors.h"
#include "passes/Support/Diagnostics.h"
#include "passes/Support/Kernels.h"
#include "passes/Support/Stages.h"
#include "passes/Support/StoredRows.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_NARROWOPERANDS
#include "passes/Passes.h.inc"

namespace {

/// A tile that a stage fetches and decodes.
struct Decoded {
  /// None if `tile` is any other, or has a tensor scale applied.
  static std::optional<Decoded> find(Value tile);

  mla::FormatAttr getFormat() { return fetch.getType().getFormats().front(); }
  StageOp getStage() { return cast<StageOp>(fetch->getParentOp()); }
  Rows getRows() {
    return {fetch.getOrigin().drop_back(), fetch.getRows(), fetch.getOuter(),
            int64_t(fetch.getAxis())};
  }
  /// Gathers the codes in the same stage.
  Value emitCodes();
  /// Gathers the scales of `rows` in a new stage, after that one.
  Value emitScales(StringRef stage, const Rows &rows);

  FetchOp fetch;
};

} // namespace

std::optional<Decoded> Decoded::find(Value tile) {
  auto decode = getStagedOp<DecodeOp>(tile);
  auto fetch = decode ? decode.getPacked().getDefiningOp<FetchOp>() : nullptr;
  return fetch && !fetch.getChoice() && !decode.getFactor()
             ? std::optional(Decoded{fetch})
             : std::nullopt;
}

Value Decoded::emitCodes() {
  Emitter b(fetch.getLoc(), fetch);
  return StoredRows(b, getFormat(), fetch.getTensor(), fetch.getScales())
      .gatherCodes(getRows());
}

Value Decoded::emitScales(StringRef stage, const Rows &rows) {
  Emitter b(fetch.getLoc(), getStage()->getNextNode());
  // What the fetch's stage computes for it must be computed again.
  return emitStage(b, stage, [&] {
    IRMapping copies;
    for (Operation &op :
         llvm::make_range(fetch->getBlock()->begin(), fetch->getIterator()))
      b.clone(op, copies);
    auto own = [&](Value value) {
      return value ? copies.lookupOrDefault(value) : value;
    };
    return StoredRows(b, getFormat(), own(fetch.getTensor()),
                      own(fetch.getScales()))
        .gatherGroupScales({llvm::map_to_vector(rows.origin, own),
                            own(rows.rows), own(rows.outer), rows.axis});
  });
}

static void setOperands(ContractOp product, ScaledTile lhs, ScaledTile rhs) {
  product.getLhsMutable().assign(lhs.codes);
  product.getRhsMutable().assign(rhs.codes);
  if (lhs.scales)
    product.getLhsScalesMutable().assign(lhs.scales);
  if (rhs.scales)
    product.getRhsScalesMutable().assign(rhs.scales);
}

/// The same keys' rows from the stage that locates them with one thread to
/// each.
static Rows getColumnRows(Rows rows) {
  StageOp columns =
      findStages(rows.rows.getParentBlock()->getParentOp(), "locate.columns")
          .front();
  for (Value *vector : {&rows.rows, &rows.outer})
    if (*vector)
      *vector = columns.getResult(cast<OpResult>(*vector).getResultNumber());
  return rows;
}

/// For queries that are stored as the keys are. Nothing is rounded.
static LogicalResult takeBothAsStored(ContractOp product, ScheduleAttr schedule,
                                      const Target &target) {
  std::optional<Decoded> queries = Decoded::find(product.getLhs()),
                         keys = Decoded::find(product.getRhs());
  if (!schedule.getFactors()) {
    if (!queries || !keys ||
        !findCommonCodes(queries->getFormat(), keys->getFormat(), target))
      return success();
    setOperands(product, {queries->emitCodes()}, {keys->emitCodes()});
  } else {
    if (!queries || !keys || !queries->getFormat().getScaledFp4() ||
        !keys->getFormat().getScaledFp4() ||
        findStages(keys->getStage()->getParentOp(), "locate.columns").empty())
      return emitStageError(product) << "has no stored FP4 for its 'factors'";
    Value ofQueries = queries->emitScales("query.scales", queries->getRows());
    Value ofKeys =
        keys->emitScales("gather.scales", getColumnRows(keys->getRows()));
    queries->getStage().setName("query.codes");
    setOperands(product, {queries->emitCodes(), ofQueries},
                {keys->emitCodes(), ofKeys});
  }
  updateResults(queries->getStage());
  updateResults(keys->getStage());
  return success();
}

/// With `factors = fp8`, each query has one f32 scale.
static ScaledTile emitQuantize(Value queries, Type element, Factors factors) {
  Emitter b(queries.getLoc(), queries.getDefiningOp()->getNextNode());
  Coord size = getShape(queries);
  auto codes =
      RankedTensorType::get(size / Coord(1, isPair(element) ? 2 : 1), element);
  auto scales = factors == Factors::Fp8
                    ? RankedTensorType::get(size.row(), b.getF32Type())
                    : RankedTensorType::get(size / Coord(1, mla::kMxGroup),
                                            b.getType<Float8E8M0FNUType>());
  auto stage = StageOp::create(b, "quantize", [&]() -> SmallVector<Value> {
    return EncodeOp::create(b, codes, scales, queries).getResults();
  });
  return {stage.getResult(0), stage.getResult(1)};
}

/// Multiplies the result of `product`'s stage by each row's element of
/// `scales`.
static void applyQueryScales(ContractOp product, Value scales) {
  auto stage = cast<StageOp>(product->getParentOp());
  StageOp mask = findStages(stage->getParentOp(), stage::kMaskScores).front();
  Emitter b(product.getLoc(), mask.getBody(), mask.getBody()->begin());
  MapOp scaled = emitScaledRows(b, stage.getResult(0), scales);
  stage.getResult(0).replaceAllUsesExcept(scaled, scaled);
  updateResults(mask);
}

/// An MMA's block scales must run along k, which here is the keys. A cache's
/// run along the features, so the values are requantized.
static ScaledTile emitTranscode(mla::AccumulateOp sum, ScaledTile values,
                                FloatType to) {
  Emitter b(sum.getLoc(), sum->getParentOp());
  Coord size(getShape(values.codes).row(), getShape(sum).column());
  Coord blocks = size / Coord(mla::kMxGroup, mla::kMxGroup);
  auto stage = StageOp::create(b, "transcode", [&]() -> SmallVector<Value> {
    return TranscodeOp::create(b, RankedTensorType::get(size, to),
                               RankedTensorType::get(
                                   blocks, getElementTypeOrSelf(values.scales)),
                               values.codes, values.scales)
        .getResults();
  });
  return {stage.getResult(0), stage.getResult(1)};
}

/// Rows of bytes need not be whole lines, so their layout depends on their
/// width. The values' gather therefore gets rows of its own, from copies of the
/// ops that locate the keys.
static void locateAgain(FetchOp values) {
  auto locate = values.getRows().getDefiningOp<StageOp>();
  StageOp index = findStages(locate->getParentOp(), "index").front();
  IRMapping copies;
  for (StageOp stage : {index, locate}) {
    OpBuilder b(stage.getBody()->getTerminator());
    for (Operation *op : llvm::to_vector(
             llvm::make_pointer_range(stage.getBody()->without_terminator())))
      b.clone(*op, copies);
    for (Value result : stage.getResults())
      copies.map(result, copies.lookup(lookIntoStage(result)));
  }
  for (OpOperand &operand : values->getOpOperands())
    operand.set(copies.lookupOrDefault(operand.get()));
  updateResults(locate);
  updateResults(index);
}

/// For lossy attention, whose queries and weights are rounded to match its
/// cache.
static LogicalResult roundToCache(ContractOp product, Factors factors) {
  Operation *loop = product->getParentOp()->getParentOp();
  SmallVector<mla::AccumulateOp> sums = collect<mla::AccumulateOp>(loop);
  std::optional<WeightedSum> sum =
      sums.size() == 1 ? WeightedSum::find(sums.front()) : std::nullopt;
  std::optional<Decoded> keys = Decoded::find(product.getRhs());
  std::optional<Decoded> values =
      sum ? Decoded::find(sum->sum.getValues()) : std::nullopt;
  if (!keys || !values ||
      !(factors == Factors::Fp8 ? bool(keys->getFormat().getPlainFp8())
                                : bool(keys->getFormat().getScaledFp4())))
    return emitStageError(product) << "has no stored rows for its 'factors'";

  FloatType fp8 = keys->getFormat().getPlainFp8();
  if (!fp8)
    fp8 = Float8E4M3FNType::get(product.getContext());
  bool takesPairs =
      factors == Factors::Scaled && product.getNarrowing() == Narrowing::Fp4;
  ScaledTile queries = emitQuantize(
      product.getLhs(),
      takesPairs ? IntegerType::get(product.getContext(), 8) : Type(fp8),
      factors);
  if (factors == Factors::Fp8)
    applyQueryScales(product, std::exchange(queries.scales, nullptr));

  bool hasOwnValues = values->fetch != keys->fetch;
  if (hasOwnValues)
    locateAgain(values->fetch);
  ScaledTile rows;
  if (factors == Factors::Scaled)
    rows.scales = keys->emitScales("gather.scales", keys->getRows());
  rows.codes = keys->emitCodes();
  keys->getStage().setName("gather.keys");
  setOperands(product, queries, rows);
  sum->useFp8(hasOwnValues  ? ScaledTile{values->emitCodes()}
              : rows.scales ? emitTranscode(sum->sum, rows, fp8)
                            : rows);
  updateResults(keys->getStage());
  if (hasOwnValues)
    updateResults(values->getStage());
  return success();
}

/// Where a chip converts FP8 to f16 in one instruction, bf16 takes it four. So
/// values that are not also keys are summed in f16, which holds them as
/// exactly.
static void sumInF16(WeightedSum sum, const Target &target) {
  Value tile = sum.sum.getValues();
  std::optional<Decoded> values = Decoded::find(tile);
  FloatType codes = values ? values->getFormat().getPlainFp8() : nullptr;
  if (!codes || !getElementTypeOrSelf(tile).isBF16() || !tile.hasOneUse() ||
      !target.asGpu() || !target.asGpu()->widensToF16(codes))
    return;
  FetchOp fetch = values->fetch;
  Emitter b(fetch.getLoc(), fetch);
  sum.sum.getValuesMutable().assign(
      values->getRows().decode(b, fetch.getTensor(), fetch.getScales(),
                               values->getFormat(), b.getF16Type()));
  updateResults(values->getStage());
  b.setInsertionPoint(sum.rounding);
  sum.sum.getWeightsMutable().assign(
      emitRounded(b, findUnrounded(sum.rounding), b.getF16Type()));
  updateResults(cast<StageOp>(sum.rounding->getParentOp()));
}

/// The MMAs widen the codes themselves, so nothing is rounded.
static LogicalResult takeRowsAsStored(KernelOp kernel) {
  llvm::MapVector<Value, SmallVector<OpOperand *>> usesOfRows;
  for (ContractOp product : collect<ContractOp>(kernel))
    usesOfRows[product.getRhs()].push_back(&product.getRhsMutable());
  for (auto sum : collect<mla::AccumulateOp>(kernel))
    usesOfRows[sum.getValues()].push_back(&sum.getValuesMutable());
  if (usesOfRows.empty())
    return success();
  int64_t keyWidth = getShape(usesOfRows.front().first).column();
  for (auto &own : llvm::make_second_range(usesOfRows)) {
    std::optional<Decoded> rows = Decoded::find(own.front()->get());
    if (!rows || !rows->getFormat().getPlainFp8())
      return emitStageError(own.front()->getOwner())
             << "has no stored rows for its 'factors'";
    if (rows->getFormat().getWidth() != keyWidth)
      locateAgain(rows->fetch);
    Value codes = rows->emitCodes();
    for (OpOperand *use : own)
      use->set(codes);
    updateResults(rows->getStage());
  }
  return success();
}

static LogicalResult narrowOperands(KernelOp kernel, ScheduleAttr schedule) {
  const Target *target = getTarget(kernel);
  if (!target)
    return failure();
  if (!roundsOperands(schedule)) {
    for (auto op : collect<mla::AccumulateOp>(kernel))
      if (std::optional<WeightedSum> sum = WeightedSum::find(op))
        sumInF16(*sum, *target);
    eraseDeadOps(kernel);
  }
  if (schedule.getFactors() == Factors::Widened &&
      failed(takeRowsAsStored(kernel)))
    return failure();
  for (ContractOp product : collect<ContractOp>(kernel)) {
    std::optional<Narrowing> narrowing = product.getNarrowing();
    if (narrowing == Narrowing::Stored
            ? failed(takeBothAsStored(product, schedule, *target))
            : narrowing && roundsOperands(schedule) &&
                  failed(roundToCache(product, *schedule.getFactors())))
      return failure();
    product.removeNarrowingAttr();
  }
  for (auto op : collect<mla::AccumulateOp>(kernel))
    if (std::optional<WeightedSum> sum = WeightedSum::find(op);
        sum && op.getWeights().getType().getElementType().isF16())
      sum->keepInRange(Float16Type::get(op.getContext()));
  eraseDeadOps(kernel);
  return success();
}

namespace {

struct NarrowOperandsPass : impl::NarrowOperandsBase<NarrowOperandsPass> {
  void transform() override {
    if (failed(forEachScheduledKernel(getOperation(), narrowOperands)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlac
