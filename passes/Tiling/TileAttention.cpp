// The sequential, tiled form of `mla.attention`. Scores are kept in base 2.

#include "passes/Tiling/TileAttention.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/Kernels.h"
#include "passes/Tiling/Encode.h"
#include "passes/Tiling/Factors.h"
#include "passes/Tiling/Keys.h"

#include <numbers>

using namespace mlir;
using namespace mlac::tile;
using std::numbers::log2e;

namespace mlac {
namespace {

/// How many powers of two the softmax's maximum may fall below the largest
/// score. With more, a long row's running sums could overflow.
constexpr int kFall = 48;
/// How many powers of two small weights may be lifted by, for the same reason.
constexpr int kMaxLift = 30;

class AttentionItem {
public:
  AttentionItem(const Reader &reader, const Item &item, ScheduleAttr schedule,
                const Partials &partials);

  void emit();

private:
  void limitKeys();
  void describeRows();
  Value emitQueries();
  ScaledTile emitQuantize(Value queries);
  SmallVector<Value> emitTrip(Value trip, ScaledTile queries,
                              ValueRange carried);
  Value emitScoreProducts(ScaledTile queries, ScaledTile rows);
  ScaledTile emitTranscode(ScaledTile values);
  Value emitMask(Value products, Value positions);
  Value emitQuickMask(Value products, Value positions);
  SmallVector<Value> emitTerms(Value weights);
  Value emitAccumulate(Value acc, Value alpha, ValueRange terms,
                       ScaledTile values);
  Value emitScore(Value product, Value key, ValueRange ofRow);
  Value emitFactor(Value max, Value sum, Value sinks);
  void emitOutput(Value acc, Value factor);
  void emitPartialOutput(Value values);
  void emitStatistics(ValueRange softmax);

  Value getEndKey(Value query) { return sequence.getEndKey(query, keyCount); }
  /// Given a product, its row's facts and its key's position.
  Value isVisible(MapScalars in) {
    Value key = in.elements.back();
    return hasEndKeys ? b.inRange(key, in[1]) : b.atLeast(key, 0);
  }
  /// The vector of `element(row)`, for the sequence's rows in this tile.
  Value mapRows(function_ref<Value(Value)> element) {
    return emitVector(b, heads, [&](Value index) {
      return element(b.add(item.firstRow, index));
    });
  }
  Rows locateRows() { return sequence.locate(item.firstRow, heads); }
  /// The same rows in the workspace, as its first axis.
  Rows locatePartial();
  /// Emits the first for an item that has all its keys, else the second.
  void ifWhole(function_ref<void()> whole, function_ref<void()> partial) {
    item.isWhole ? b.branch(item.isWhole, whole, partial) : whole();
  }

  const Item &item;
  Sequence sequence;
  const Reader &reader;
  Emitter &b;
  const Scope &scope;
  mla::AttentionOp op;
  ScheduleAttr schedule;
  const Partials &partials;
  Results results;
  int64_t heads, tokens;
  Keys keys;

  /// The view's keys, before any are hidden, and the entries of this item.
  Value keyCount, length;
  /// What multiplies the products, and if not null, the values.
  Value scale, valueScale;
  /// If not null, two factors of the scale in base 2: one that is mostly 1, and
  /// a positive one that the softmax applies at no cost.
  Value earlyScale, lateScale;
  /// If not null, the vector of what each row's query was divided by.
  Value rowScales;
  /// Vectors for the mask: each row's `getEndKey`, if rows differ in that; then
  /// its head and its position, if there is a score region.
  SmallVector<Value, 2> rowFacts;
  bool hasEndKeys;
  /// The type of the weights, if it has little range.
  FloatType narrowWeights;
};

} // namespace

AttentionItem::AttentionItem(const Reader &reader, const Item &item,
                             ScheduleAttr schedule, const Partials &partials)
    : item(item), sequence(reader, item.sequence), reader(reader), b(reader.b),
      scope(reader.scope), op(cast<mla::AttentionOp>(reader.op)),
      schedule(schedule), partials(partials), results(Results::of(op)),
      heads(schedule.getHeads()), tokens(schedule.getTokens()),
      keys(sequence, tokens), keyCount(keys.getKeyCount()),
      scale(scope[op.getScale()]), valueScale(keys.getPendingScale()),
      hasEndKeys(!reader.isIndexed && (op.getCausal() || reader.isRagged())) {
  for (Value factor : {valueScale, loadScale(b, scope[op.getQueryScale()])})
    if (factor)
      scale = b.mul(scale, factor);
  if (schedule.getSlack() && op.getScore().empty()) {
    Value whole = b.mul(scale, log2e), one = b.f32(1);
    Value isLate = b.less(b.f32(std::numeric_limits<float>::min()), whole);
    earlyScale = b.select(isLate, one, whole);
    lateScale = b.select(isLate, whole, one);
  }
  if (schedule.getFactors())
    narrowWeights = getWeightCodes(op);
  else if (op.getView().getType().getElementType().isF16())
    narrowWeights = b.getF16Type();
  limitKeys();
  describeRows();
}

void AttentionItem::limitKeys() {
  if (reader.isIndexed)
    keys.endAtKey(getEndKey(sequence.firstQuery));
  else
    keys.endAtEntry(getEndKey(sequence.getQueryInStretch(item.lastRow)));
  if (item.end)
    keys.endAtEntry(item.end);
  length = b.max(b.sub(keys.getLength(), item.begin), 0);
}

void AttentionItem::describeRows() {
  if (hasEndKeys)
    rowFacts.push_back(
        mapRows([&](Value row) { return getEndKey(sequence.getQuery(row)); }));
  if (op.getScore().empty())
    return;
  rowFacts.push_back(mapRows([&](Value row) { return sequence.getHead(row); }));
  rowFacts.push_back(mapRows([&](Value row) {
    return b.toI64(sequence.getPosition(sequence.getQuery(row), keyCount));
  }));
}

void AttentionItem::emit() {
  ScaledTile queries{emitStage(b, "query", [&] { return emitQueries(); })};
  if (schedule.getFactors())
    queries = emitQuantize(queries.codes);
  // Loaded this early so that the token loop hides the latency.
  Value sinks = results.loadSinks(b, scope, heads, [&](Value index) {
    return sequence.getHead(b.add(item.firstRow, index));
  });
  SmallVector<Value> initial{emitFill(b, {heads, op.getValueWidth()}, 0),
                             emitFill(b, heads, -kInfinity),
                             emitFill(b, heads, 0)};
  if (narrowWeights || (schedule.getSlack() && results.hasPeak()))
    initial.push_back(emitFill(b, heads, -kInfinity));
  Value trips = CountTilesOp::create(b, length, tokens);
  ValueRange last = b.loop(
      b.i32(0), trips, 1, initial, [&](Value trip, Emitter::State carried) {
        llvm::copy(emitTrip(trip, queries, carried), carried.begin());
      });
  Value acc = last[0], max = last[1], sum = last[2];

  Value factor =
      emitStage(b, "normalize", [&] { return emitFactor(max, sum, sinks); });
  emitEffectStage(b, "output", [&] { emitOutput(acc, factor); });
  emitEffectStage(b, "statistics", [&] { emitStatistics(last.drop_front()); });
}

Value AttentionItem::emitQueries() {
  mla::KVType row = op.getView().getType();
  Value tensor = scope[op.getQuery()];
  auto stored = cast<FloatType>(getElementTypeOrSelf(tensor));
  if (stored == row.getElementType())
    return locateRows().gather(b, tensor, b.index(0), row.getWidth());
  return locateRows().decode(b, tensor, /*scales=*/nullptr,
                             mla::FormatAttr::getPlain(row.getWidth(), stored),
                             row.getElementType());
}

ScaledTile AttentionItem::emitQuantize(Value queries) {
  Type element = getQueryCodes(op);
  int64_t width = getShape(queries).column();
  bool byRows = schedule.getFactors() == Factors::Fp8;
  auto codes = RankedTensorType::get(
      {heads, isPair(element) ? width / 2 : width}, element);
  auto scales = byRows ? RankedTensorType::get(heads, b.getF32Type())
                       : RankedTensorType::get({heads, width / mla::kMxGroup},
                                               b.getType<Float8E8M0FNUType>());
  auto stage = StageOp::create(b, "quantize", [&]() -> SmallVector<Value> {
    return EncodeOp::create(b, codes, scales, queries).getResults();
  });
  if (byRows)
    rowScales = stage.getResult(1);
  return {stage.getResult(0), byRows ? Value() : stage.getResult(1)};
}

/// Short sums can tip a weight's rounding, which moves its head's output by a
/// few percent. Among few heads that is most of a query's error, so there they
/// are redone.
Value AttentionItem::emitScoreProducts(ScaledTile queries, ScaledTile rows) {
  constexpr int64_t kEnoughHeads = 8;
  Value products = emitProducts(b, queries, rows);
  if (!hasShortSums(getElementTypeOrSelf(rows.codes), schedule, *getTarget(op)))
    return products;
  auto redo = [&]() -> SmallVector<Value> {
    return {emitProducts(b, queries, rows, /*isExact=*/true)};
  };
  return b.choose(b.less(reader.group, kEnoughHeads), redo, products).front();
}

/// An instruction's scales must run along its sum, which here is over keys.
ScaledTile AttentionItem::emitTranscode(ScaledTile values) {
  Coord size(tokens, op.getValueWidth());
  Coord blocks = size / Coord(mla::kMxGroup, mla::kMxGroup);
  auto stage = StageOp::create(b, "transcode", [&]() -> SmallVector<Value> {
    return TranscodeOp::create(b,
                               RankedTensorType::get(size, getWeightCodes(op)),
                               RankedTensorType::get(
                                   blocks, getElementTypeOrSelf(values.scales)),
                               values.codes, values.scales)
        .getResults();
  });
  return {stage.getResult(0), stage.getResult(1)};
}

SmallVector<Value> AttentionItem::emitTrip(Value trip, ScaledTile queries,
                                           ValueRange carried) {
  Value acc = carried[0], max = carried[1], sum = carried[2];
  Keys::Tile tile = keys.emitStages(
      [&] { return b.add(b.mul(trip, tokens), item.begin); }, schedule);
  // With indices, other queries' sequences read the same keys.
  for (Value rows : {tile.rows.codes, tile.values.codes})
    if (auto gather = getStagedOp<GatherOp>(rows))
      gather.setOnce(item.hasAllRows && !reader.isIndexed);
  Value products = emitStage(
      b, "score", [&] { return emitScoreProducts(queries, tile.rows); });
  // A schedule may have the positions arrive while the product runs.
  Value positions =
      emitStage(b, "mask.keys", [&] { return emitArrival(b, tile.positions); });
  Value scores = emitStage(b, "mask.scores", [&] {
    if (rowScales)
      products = emitScaledRows(b, products, rowScales);
    // A product of -inf would pass for a masked key.
    products = emitFiniteOrNaN(b, products);
    return lateScale ? emitQuickMask(products, positions)
                     : emitMask(products, positions);
  });
  auto softmax = StageOp::create(b, "softmax", [&]() -> SmallVector<Value> {
    Value peak = carried.size() > 3 ? carried[3] : Value();
    SmallVector<Type> types{scores.getType(), max.getType()};
    llvm::append_range(types, carried.drop_front().getTypes());
    return mla::OnlineSoftmaxOp::create(
               b, types, scores, max, sum, peak, lateScale,
               schedule.getSlack().value_or(0),
               narrowWeights ? TypeAttr::get(narrowWeights) : nullptr,
               narrowWeights ? kFall : 0)
        .getResults();
  });
  auto terms = StageOp::create(b, "round", [&]() -> SmallVector<Value> {
    if (schedule.getFactors())
      return emitTerms(softmax.getResult(0));
    return {roundFor(b, softmax.getResult(0), tile.rows.codes)};
  });
  ScaledTile values =
      tile.values.scales ? emitTranscode(tile.values) : tile.values;
  acc = emitStage(b, "accumulate", [&] {
    return emitAccumulate(acc, softmax.getResult(1), terms.getResults(),
                          values);
  });
  SmallVector<Value> next{acc};
  llvm::append_range(next, softmax.getResults().drop_front(2));
  return next;
}

Value AttentionItem::emitMask(Value products, Value positions) {
  return emitMap(
      b, {heads, tokens},
      {.tiles = {products}, .rows = rowFacts, .columns = {positions}},
      [&](MapScalars in) {
        Value key = in.elements.back();
        Value score = emitScore(in[0], key, in.elements.drop_back());
        return b.select(isVisible(in), score, -kInfinity);
      });
}

/// In two steps, both of which most tiles skip.
Value AttentionItem::emitQuickMask(Value products, Value positions) {
  Value factors = emitVector(b, heads, [&](Value) { return earlyScale; });
  MapOp scaled = emitScaledRows(b, products, factors);
  scaled.setUnlessOne(true);
  auto masked = MapOp::create(
      b, getShape(products), MapInputs{{scaled}, rowFacts, {positions}},
      [&](MapScalars in) {
        return b.select(isVisible(in), in[0], -kInfinity);
      });
  masked.setUnlessInRange(true);
  return masked;
}

/// Beside the weight of an attention sink, FP8 has no range left for the other
/// keys of its tile. So weights are two terms: the large ones, and the small
/// ones times a power of two for each row, which is the last result.
SmallVector<Value> AttentionItem::emitTerms(Value weights) {
  const llvm::fltSemantics &semantics = narrowWeights.getFloatSemantics();
  double smallest = std::ldexp(1, APFloat::semanticsMinExponent(semantics));
  int top = APFloat::semanticsMaxExponent(semantics) - 1;
  Coord size(heads, tokens);
  Value small = emitMap(b, size, {.tiles = {weights}}, [&](MapScalars in) {
    return b.select(b.less(in[0], smallest), in[0], 0.0);
  });
  Value lifts =
      emitMap(b, heads, {.tiles = {emitRowMax(b, small)}}, [&](MapScalars in) {
        return emitPowerOver(b, top,
                             b.max(in[0], std::ldexp(1, top - kMaxLift)));
      });
  auto encode = [&](Value term) {
    return EncodeOp::create(b, RankedTensorType::get(size, narrowWeights),
                            /*scales=*/Type(), term)
        .getCodes();
  };
  Value large = emitMap(b, size, {.tiles = {weights, small}},
                        [&](MapScalars in) { return b.sub(in[0], in[1]); });
  return {encode(large), encode(emitScaledRows(b, small, lifts)), lifts};
}

/// The running sum is lifted too, while the small term is added.
Value AttentionItem::emitAccumulate(Value acc, Value alpha, ValueRange terms,
                                    ScaledTile values) {
  auto add = [&](Value factor, Value term) -> Value {
    return mla::AccumulateOp::create(b, acc, factor, term, values.codes,
                                     values.scales);
  };
  if (terms.size() == 1)
    return add(alpha, terms[0]);
  Value large = terms[0], small = terms[1], lifts = terms[2];
  acc = add(emitMap(b, heads, {.tiles = {alpha, lifts}},
                    [&](MapScalars in) { return b.mul(in[0], in[1]); }),
            small);
  return add(emitMap(b, heads, {.tiles = {lifts}},
                     [&](MapScalars in) { return emitPowerOver(b, 0, in[0]); }),
             large);
}

/// `ofRow` ends with the row's facts.
Value AttentionItem::emitScore(Value product, Value key, ValueRange ofRow) {
  if (op.getScore().empty())
    return b.mul(product, b.mul(scale, log2e));
  Block &body = op.getScore().front();
  Scope inner = scope;
  using enum mla::AttentionOp::ScoreArgument;
  inner.bind(body.getArgument(Score), b.mul(product, scale));
  inner.bind(body.getArgument(Request), b.toIndex(sequence.request));
  inner.bind(body.getArgument(Head), b.toIndex(ofRow.drop_back().back()));
  inner.bind(body.getArgument(QueryPosition), b.toIndex(ofRow.back()));
  inner.bind(body.getArgument(KeyPosition), b.toIndex(key));
  inner.emitScalars(b, body);
  // A finite score, such as the lowest f32 as a mask, must stay finite.
  Value score = inner[body.getTerminator()->getOperand(0)];
  Value scaled = b.mul(score, log2e);
  return b.select(b.equal(math::AbsFOp::create(b, scaled), kInfinity), score,
                  scaled);
}

Value AttentionItem::emitFactor(Value max, Value sum, Value sinks) {
  return emitMap(b, heads, {.tiles = {max, sum, sinks}}, [&](MapScalars in) {
    Value factor = results.getFactor(b, in[0], in[1], in[2]);
    if (item.isWhole)
      factor = b.select(item.isWhole, factor, 1);
    return valueScale ? b.mul(factor, valueScale) : factor;
  });
}

Rows AttentionItem::locatePartial() {
  Value rows = emitVector(b, heads, [&](Value index) {
    return b.select(b.less(b.add(item.firstRow, index), sequence.rows), index,
                    -1);
  });
  return {{b.toIndex(item.partialRow)}, rows, nullptr, 0};
}

void AttentionItem::emitOutput(Value acc, Value factor) {
  Value values = emitScaledRows(b, acc, factor);
  ifWhole(
      [&] {
        results.writeOut(
            b, scope, values, [&] { return locateRows(); }, b.index(0));
      },
      [&] { emitPartialOutput(values); });
}

void AttentionItem::emitPartialOutput(Value values) {
  auto write = [&](Value tile, Value tensor) {
    locatePartial().scatter(b, tile, tensor, b.index(0));
  };
  if (!partials.scales)
    return write(roundFor(b, values, partials.sums), partials.sums);
  Coord size = getShape(values);
  auto encoded = EncodeOp::create(
      b, RankedTensorType::get(size, getElementTypeOrSelf(partials.sums)),
      RankedTensorType::get(size / Coord(1, mla::kWidthGranule),
                            b.getF32Type()),
      values);
  write(encoded.getCodes(), partials.sums);
  write(encoded.getScales(), partials.scales);
}

/// `softmax` is in the order of the fields of partial results.
void AttentionItem::emitStatistics(ValueRange softmax) {
  if (!results.hasPeak())
    softmax = softmax.take_front(Partials::Peak);
  auto fields = llvm::map_to_vector(
      softmax, [&](Value vector) { return emitArrival(b, vector); });
  if (results.hasPeak() && fields.size() == Partials::Peak)
    fields.push_back(fields[Partials::Max]);
  ifWhole(
      [&] {
        auto getRows = [&] { return locateRows(); };
        results.writeLse(b, scope, fields[Partials::Max], fields[Partials::Sum],
                         getRows);
        results.writeMaxLogits(b, scope, fields.back(), fields[Partials::Sum],
                               getRows);
      },
      [&] {
        for (auto [number, field] : llvm::enumerate(fields))
          locatePartial().scatter(b, field, partials.softmaxes,
                                  b.index(number));
      });
}

Workload describeAttention(const Reader &reader, ScheduleAttr schedule) {
  auto op = cast<mla::AttentionOp>(reader.op);
  bool maySplit = op.isSplit() && !op.getBatchInvariant();
  int64_t tokens = schedule.getTokens();
  return {.b = reader.b,
          .schedule = schedule,
          .sequences = reader.countSequences(),
          .typicalRows = reader.countTypicalRows(),
          .maxLength = getMaxLength(reader, tokens),
          .haveEqualRows = reader.haveEqualRows(),
          .haveEqualLengths = haveEqualLengths(reader),
          .maySplit = maySplit,
          .mustBalance = !reader.isIndexed &&
                         (reader.isRagged() || !haveEqualLengths(reader)),
          .isMerged = maySplit,
          .unpaddedRequests = reader.unpaddedRequests,
          .measure = [&reader, tokens](Value number) -> Workload::Size {
            Sequence sequence(reader, number);
            return {Keys(sequence, tokens).getLength(), sequence.rows};
          }};
}

void emitAttentionItem(const Reader &reader, const Item &item,
                       ScheduleAttr schedule, const Partials &partials) {
  AttentionItem(reader, item, schedule, partials).emit();
}

} // namespace mlac
