// The sequential, tiled form of `mla.attention`. A work item is one query's
// tile of the heads that share a KV head. Scores are kept in base 2.

#include "passes/Tiling/TileAttention.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numbers>

using namespace mlir;
using namespace mlac::tile;
using std::numbers::ln2, std::numbers::log2e;

namespace mlac {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

static mla::GatherKVOp getView(mla::AttentionOp op) {
  return op.getView().getDefiningOp<mla::GatherKVOp>();
}

Value countGroupHeads(Emitter &b, const Scope &scope, mla::AttentionOp op) {
  return b.div(b.toI32(scope.getSize(b, op.getHeadAxis())),
               b.toI32(scope.getSize(b, getView(op).getKVHeadAxis())));
}

Value countAttentionItems(Emitter &b, const Scope &scope, mla::AttentionOp op,
                          ScheduleAttr schedule) {
  mla::GatherKVOp view = getView(op);
  Value tiles = b.ceilDiv(countGroupHeads(b, scope, op), schedule.getHeads());
  Value count = b.mul(b.toIndex(tiles), scope.getSize(b, view.getKVHeadAxis()));
  count = b.mul(count, scope.getSize(b, view.getQueryAxis()));
  if (view.hasRequestAxis())
    count = b.mul(count, scope.getSize(b, *op.getRequestAxis()));
  return count;
}

namespace {

class AttentionItem {
public:
  AttentionItem(Emitter &b, const Scope &scope, mla::AttentionOp op,
                ScheduleAttr schedule, Value item);
  void emit();

private:
  void locateQuery(Value item);
  void locateKeys();

  SmallVector<Value> emitTrip(Value trip, Value queries, ValueRange carried);
  Value emitKeyRows(Value trip);
  Value emitMask(Value scores, Value rows);
  Value emitScore(Value product, Value row, Value key);
  Value emitFactor(Value max, Value sum, Value sink);
  void emitStatistics(Value max, Value sum);

  Value emitHeadRows();
  Value gather(Value tensor, ValueRange origin, Value rows, int64_t axis);
  void scatterHeads(Value tile, Value result);

  /// The indices of this item's query, followed by `rest`.
  SmallVector<Value> atQuery(ValueRange rest = {});
  Value getSize(const mla::Axis &axis) {
    return b.toI32(scope.getSize(b, axis));
  }
  Value map(ArrayRef<int64_t> shape, const MapInputs &inputs,
            function_ref<Value(MapScalars)> body) {
    return MapOp::create(b, shape, inputs, body);
  }
  Value fill(ArrayRef<int64_t> shape, double value) {
    return map(shape, {}, [&](MapScalars) { return b.f32(value); });
  }
  Value stage(StringRef name, function_ref<Value()> body) {
    return StageOp::create(b, name, [&] { return SmallVector<Value>{body()}; })
        .getResult(0);
  }
  void effectStage(StringRef name, function_ref<void()> body) {
    StageOp::create(b, name, [&] {
      body();
      return SmallVector<Value>();
    });
  }

  Emitter &b;
  const Scope &scope;
  mla::AttentionOp op;
  mla::GatherKVOp view;
  int64_t heads, tokens;

  /// Indices.
  Value request, query, kvHead, position;
  /// This item's heads are those of [firstHead, firstHead + heads) that are
  /// below `endHead`. Slots from `length` on are invalid, as are keys from
  /// `endKey` on. All are i32.
  Value firstHead, endHead, length, endKey;
};

} // namespace

AttentionItem::AttentionItem(Emitter &b, const Scope &scope,
                             mla::AttentionOp op, ScheduleAttr schedule,
                             Value item)
    : b(b), scope(scope), op(op), view(getView(op)), heads(schedule.getHeads()),
      tokens(schedule.getTokens()) {
  locateQuery(item);
  locateKeys();
}

void AttentionItem::locateQuery(Value item) {
  auto takeDigit = [&](Value base) {
    return b.rem(std::exchange(item, b.div(item, base)), base);
  };
  // Head tiles vary fastest, so blocks that read the same rows run together.
  Value kvHeads = getSize(view.getKVHeadAxis());
  Value group = countGroupHeads(b, scope, op);
  Value headTile = takeDigit(b.ceilDiv(group, heads));
  Value groupNumber = takeDigit(kvHeads);
  bool batched = view.hasRequestAxis();
  query = b.toIndex(batched ? takeDigit(getSize(view.getQueryAxis())) : item);
  request = batched ? b.toIndex(item) : b.index(0);
  kvHead = b.toIndex(groupNumber);

  Value groupStart = b.mul(groupNumber, group);
  firstHead = b.add(groupStart, b.mul(headTile, heads));
  endHead = b.add(groupStart, group);
}

void AttentionItem::locateKeys() {
  length = getSize(view.getSlotAxis());
  if (Value lengths = view.getLengths())
    length =
        b.min(length, b.max(LoadOp::create(b, scope[lengths], atQuery()), 0));

  Value keys = scope.getSize(b, view.getStorage().getRowAxis());
  Value offset = scope[op.getOffset()];
  if (!offset)
    offset = b.sub(b.mul(keys, op.getKeyStride()),
                   scope.getSize(b, view.getQueryAxis()));
  else if (isa<MemRefType>(offset.getType()))
    offset = LoadOp::create(b, offset, request);
  position = b.add(query, b.toIndex(offset));

  if (op.getCausal())
    keys = b.min(keys, b.div(b.max(b.add(position, 1), 0), op.getKeyStride()));
  endKey = b.toI32(keys);
}

SmallVector<Value> AttentionItem::atQuery(ValueRange rest) {
  SmallVector<Value> indices;
  if (view.hasRequestAxis())
    indices.push_back(request);
  indices.push_back(query);
  llvm::append_range(indices, rest);
  return indices;
}

Value AttentionItem::emitHeadRows() {
  return map(heads, {}, [&](MapScalars at) {
    Value head = b.add(firstHead, at.coordinates[0]);
    return b.select(b.less(head, endHead), head, -1);
  });
}

Value AttentionItem::gather(Value tensor, ValueRange origin, Value rows,
                            int64_t axis) {
  mla::KVType row = view.getType();
  auto type = RankedTensorType::get({getShape(rows).row(), row.getWidth()},
                                    row.getElementType());
  return GatherOp::create(b, type, scope[tensor], origin, rows, axis);
}

void AttentionItem::scatterHeads(Value tile, Value result) {
  if (!scope[result])
    return;
  SmallVector<Value> zeros(cast<ShapedType>(tile.getType()).getRank(),
                           b.index(0));
  ScatterOp::create(b, tile, scope[result], atQuery(zeros), emitHeadRows(),
                    op.getHeadAxis().index);
}

void AttentionItem::emit() {
  Value queries = stage("query", [&] {
    Value zero = b.index(0);
    return gather(op.getQuery(), atQuery({zero, zero}), emitHeadRows(),
                  op.getHeadAxis().index);
  });
  // Loaded this early so that the token loop hides the latency.
  Value sink = map(heads, {}, [&](MapScalars at) -> Value {
    if (!op.getSink())
      return b.f32(-kInfinity);
    Value head = b.toIndex(b.add(firstHead, at.coordinates[0]));
    return LoadOp::create(b, scope[op.getSink()], head);
  });

  SmallVector<int64_t> outShape{heads, op.getValueWidth()};
  SmallVector<Value> initial{fill(outShape, 0), fill(heads, -kInfinity),
                             fill(heads, 0)};
  Value trips = CountTilesOp::create(b, length, tokens);
  Value zero = b.i32(0), one = b.i32(1);
  auto loop = scf::ForOp::create(
      b, zero, trips, one, initial,
      [&](OpBuilder &, Location, Value trip, ValueRange carried) {
        scf::YieldOp::create(b, emitTrip(trip, queries, carried));
      });
  Value acc = loop.getResult(0), max = loop.getResult(1),
        sum = loop.getResult(2);

  Value factor = stage("normalize", [&] { return emitFactor(max, sum, sink); });
  effectStage("output", [&] {
    Value out =
        map(outShape, {.tiles = {acc}, .rows = {factor}}, [&](MapScalars in) {
          return b.convert(b.mul(in[0], in[1]),
                           op.getOut().getType().getElementType());
        });
    scatterHeads(out, op.getOut());
  });
  effectStage("statistics", [&] { emitStatistics(max, sum); });
}

SmallVector<Value> AttentionItem::emitTrip(Value trip, Value queries,
                                           ValueRange carried) {
  Value acc = carried[0], max = carried[1], sum = carried[2];
  Value rows = emitKeyRows(trip);
  Value keys = stage("gather", [&] {
    SmallVector<Value> origin{b.index(0), kvHead, b.index(0)};
    if (view.getStorage().isPerRequest())
      origin.insert(origin.begin(), request);
    return gather(view.getCache(), origin, rows,
                  view.getStorage().getRowAxis().index);
  });
  Value products = stage("score", [&] {
    return ContractOp::create(
        b, RankedTensorType::get({heads, tokens}, b.getF32Type()), queries,
        keys, /*acc=*/Value(), /*transposed=*/true);
  });
  Value scores = stage("mask", [&] { return emitMask(products, rows); });
  auto softmax = StageOp::create(b, "softmax", [&]() -> SmallVector<Value> {
    return mla::OnlineSoftmaxOp::create(b, scores, max, sum).getResults();
  });
  Value weights = stage("round", [&] {
    return map({heads, tokens}, {.tiles = {softmax.getResult(0)}},
               [&](MapScalars in) {
                 return b.convert(in[0], view.getType().getElementType());
               });
  });
  acc = stage("accumulate", [&] {
    return mla::AccumulateOp::create(b, acc, softmax.getResult(1), weights,
                                     keys);
  });
  return {acc, softmax.getResult(2), softmax.getResult(3)};
}

/// The cache row of each of a trip's slots, or -1. Loading and checking are two
/// stages so that a schedule can hide the load's latency.
Value AttentionItem::emitKeyRows(Value trip) {
  auto getSlot = [&](MapScalars at) {
    return b.add(b.mul(trip, tokens), at.coordinates[0]);
  };
  Value indices = stage("index", [&] {
    return map(tokens, {}, [&](MapScalars at) {
      return LoadOp::create(b, scope[view.getIndices()],
                            atQuery({kvHead, b.toIndex(getSlot(at))}));
    });
  });
  return stage("locate", [&] {
    return map(tokens, {.tiles = {indices}}, [&](MapScalars in) {
      Value isListed = b.less(getSlot(in), length);
      return b.select(b.bitAnd(isListed, b.inRange(in[0], endKey)), in[0], -1);
    });
  });
}

Value AttentionItem::emitMask(Value scores, Value rows) {
  return map({heads, tokens}, {.tiles = {scores}, .columns = {rows}},
             [&](MapScalars in) {
               Value score = emitScore(in[0], in.coordinates[0], in[1]);
               return b.select(b.atLeast(in[1], 0), score, -kInfinity);
             });
}

Value AttentionItem::emitScore(Value product, Value row, Value key) {
  Value scale = scope[op.getScale()];
  if (op.getScore().empty())
    return b.mul(product, b.mul(scale, log2e));

  Block &body = op.getScore().front();
  Scope inner = scope;
  using enum mla::AttentionOp::ScoreArgument;
  inner.bind(body.getArgument(Score), b.mul(product, scale));
  inner.bind(body.getArgument(Request), request);
  inner.bind(body.getArgument(Head), b.toIndex(b.add(firstHead, row)));
  inner.bind(body.getArgument(QueryPosition), position);
  inner.bind(body.getArgument(KeyPosition), b.toIndex(key));
  inner.emitScalars(b, body);
  // A finite score, such as the lowest f32 as a mask, must stay finite.
  Value score = inner[body.getTerminator()->getOperand(0)];
  Value scaled = b.mul(score, log2e);
  return b.select(b.equal(scaled, -kInfinity), score, scaled);
}

/// What turns the accumulator into the output. The sink is one more term in the
/// softmax's sum, with no value.
Value AttentionItem::emitFactor(Value max, Value sum, Value sink) {
  return map(heads, {.tiles = {max, sum, sink}}, [&](MapScalars in) {
    Value sinkWeight =
        b.createOrFold<math::Exp2Op>(b.sub(b.mul(in[2], log2e), in[0]));
    Value total = op.getSink() ? b.add(in[1], sinkWeight) : in[1];
    Value inverse =
        arith::DivFOp::create(b, b.f32(1), total, arith::FastMathFlags::afn);
    return b.select(b.equal(in[1], 0), b.f32(0), inverse);
  });
}

void AttentionItem::emitStatistics(Value max, Value sum) {
  Value lse = map(heads, {.tiles = {max, sum}}, [&](MapScalars in) {
    Value value = b.add(in[0], math::Log2Op::create(b, in[1]));
    if (!op.getBase2())
      value = b.mul(value, ln2);
    FloatAttr empty = op.getEmptyLseAttr();
    return empty ? b.select(b.equal(in[1], 0), b.f32(empty.getValueAsDouble()),
                            value)
                 : value;
  });
  scatterHeads(lse, op.getLse());
  Value maxLogits = map(heads, {.tiles = {max}},
                        [&](MapScalars in) { return b.mul(in[0], ln2); });
  scatterHeads(maxLogits, op.getMaxLogits());
}

void emitAttentionItem(Emitter &b, const Scope &scope, mla::AttentionOp op,
                       ScheduleAttr schedule, Value item) {
  AttentionItem(b, scope, op, schedule, item).emit();
}

} // namespace mlac
