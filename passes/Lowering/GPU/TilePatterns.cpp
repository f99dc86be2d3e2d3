#include "passes/Lowering/GPU/TilePatterns.h"

#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Transforms/DialectConversion.h"
#include "passes/Lowering/GPU/Boxes.h"
#include "passes/Lowering/GPU/Packed.h"
#include "passes/Support/TensorSlot.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

static size_t countRegisters(RankedTensorType tile) {
  ThreadLayout layout = cast<ThreadsAttr>(tile.getEncoding()).getLayout();
  return layout.getRegisters(Coord::ofShape(tile.getShape())).size();
}

/// Between ops, narrow elements travel in whole words. LLVM would give each a
/// register of its own wherever it crosses a branch. Returns the number of
/// words, or 0 if `type` is not packed so.
static size_t countSharedWords(Type type) {
  RankedTensorType tile = getTileType(type);
  if (!tile || isa<PackedType>(type))
    return 0;
  size_t width = tile.getElementTypeBitWidth(),
         bits = width * countRegisters(tile);
  return (width == 8 || width == 16) && bits % 32 == 0 ? bits / 32 : 0;
}

namespace {

/// The scalars that each of an op's operands has become.
class Operands {
public:
  Operands(Emitter &b, Operation *op, ArrayRef<ValueRange> converted)
      : b(b), op(op), converted(converted) {}

  ValueRange operator[](Value operand) const {
    auto operands = op->getOperands();
    return converted[llvm::find(operands, operand) - operands.begin()];
  }
  Registers getTile(Value tile) const {
    if (!countSharedWords(tile.getType()))
      return Registers::of(tile, (*this)[tile]);
    return Registers::of(
        tile, b.fromWords((*this)[tile],
                          getRegisterType(getElementTypeOrSelf(tile))));
  }
  template <typename OpT>
  RowNumbers getRows(OpT op) const {
    return {getTile(op.getRows()),
            op.getOuter() ? (*this)[op.getOuter()] : ValueRange()};
  }
  Slot getSlot(Value slot) const {
    return {(*this)[slot].front(), cast<SharedType>(slot.getType())};
  }
  Factor getFactor(Value factor) const {
    if (isa<SharedType>(factor.getType()))
      return getSlot(factor);
    return getTile(factor);
  }

private:
  Emitter &b;
  Operation *op;
  ArrayRef<ValueRange> converted;
};

/// Each `lower` returns the scalars of its op's result, if it has one, or else
/// its several results.
struct Lowering {
  const Thread &thread;
  Value memory;

  SmallVector<Value> lower(Emitter &b, MapOp op, Operands operands) const;
  SmallVector<Value> emitElements(Emitter &b, MapOp op,
                                  Operands operands) const;

  SmallVector<Value> lower(Emitter &b, ReduceOp op, Operands operands) const {
    return emitReduce(b, thread, op, operands.getTile(op.getTile())).values;
  }

  SmallVector<Value> lower(Emitter &, RepeatOp op, Operands operands) const {
    return emitRepeat(op, operands.getTile(op.getTile())).values;
  }

  SmallVector<Value> lower(Emitter &b, SwapColumnsOp op,
                           Operands operands) const {
    return emitSwapColumns(b, thread, op, operands.getTile(op.getTile()))
        .values;
  }

  SmallVector<Value> lower(Emitter &, SliceOp op, Operands operands) const {
    return emitSlice(op, operands.getTile(op.getTile())).values;
  }

  SmallVector<Value> lower(Emitter &b, FoldOp op, Operands operands) const {
    return emitFold(b, thread, op, operands.getTile(op.getTile()),
                    operands.getTile(op.getWeights()))
        .values;
  }

  SmallVector<Value> lower(Emitter &b, MmaOp op, Operands operands) const {
    Registers acc =
        op.getAcc() ? operands.getTile(op.getAcc()) : Registers::of(op);
    emitMma(
        b, thread, op, [&](Value factor) { return operands.getFactor(factor); },
        acc);
    return acc.values;
  }

  SmallVector<Value> lower(Emitter &b, IssueOp op, Operands operands) const {
    emitIssue(
        b, thread, op, [&](Value factor) { return operands.getFactor(factor); },
        operands[op.getSlot()].front());
    return {};
  }

  SmallVector<Value> lower(Emitter &b, RescaleOp op, Operands operands) const {
    emitRescale(b, thread, op, operands[op.getSlot()].front(),
                operands.getTile(op.getFactors()));
    return {};
  }

  auto lower(Emitter &b, EncodeOp op, Operands operands) const {
    return emitEncode(b, thread, op, operands.getTile(op.getTile()));
  }

  auto lower(Emitter &b, TranscodeOp op, Operands operands) const {
    return emitTranscode(b, thread, op, operands.getSlot(op.getCodes()),
                         operands.getSlot(op.getScales()));
  }

  SmallVector<Value> lower(Emitter &b, AwaitOp op, Operands operands) const {
    const MatrixAtom &atom = *thread.gpu.findMatrixAtom(
        op.getFuture().getDefiningOp<MmaOp>().getAtom());
    ValueRange future = operands[op.getFuture()];
    // A later MMA has taken over these registers, and may still be running.
    if (op->use_empty()) {
      atom.await(b, op.getPending(), {});
      return future;
    }
    return atom.await(b, op.getPending(), future);
  }

  SmallVector<Value> lower(Emitter &b, SlotOp op, Operands) const {
    RingType ring = op.getRing().getType();
    Value index = b.rem(op.getMessage(), ring.getDepth());
    int64_t offset = *op.getRingOp().getOffset();
    if (RingOp own = getTensorRing(op))
      return {
          b.add(b.mul(index, TensorSlot::of(own, thread.gpu)->countColumns()),
                offset)};
    return {b.advance(memory,
                      b.add(b.mul(index, ring.getSlot().getBytes()), offset))};
  }

  SmallVector<Value> lower(Emitter &b, ReadOp op, Operands operands) const {
    Registers tile = Registers::of(op);
    if (getTensorRing(op.getSlot()))
      emitRead(b, thread, op, operands[op.getSlot()].front(), tile);
    else
      emitRead(b, thread, operands.getSlot(op.getSlot()), {}, tile);
    return tile.values;
  }

  SmallVector<Value> lower(Emitter &b, WriteOp op, Operands operands) const {
    Registers tile = operands.getTile(op.getTile());
    Slot slot = operands.getSlot(op.getSlot());
    if (op.getBarrier())
      emitSharedWrite(b, thread, tile, slot, op.getBarrier());
    else
      emitWrite(b, thread, tile, slot);
    return {};
  }

  SmallVector<Value> lower(Emitter &b, CopyOp op, Operands operands) const {
    RowNumbers rows = operands.getRows(op);
    Slot slot = operands.getSlot(op.getSlot());
    thread.boxes.emitCopy(b, thread, op, rows, slot,
                          [&] { emitCopy(b, thread, op, rows, slot); });
    return {};
  }

  SmallVector<Value> lower(Emitter &b, GatherOp op, Operands operands) const {
    Registers tile = Registers::of(op);
    emitGather(b, thread, op, operands.getRows(op), tile);
    return tile.values;
  }

  SmallVector<Value> lower(Emitter &b, GatherScalesOp op,
                           Operands operands) const {
    Registers tile = Registers::of(op);
    emitGatherScales(b, thread, op, operands.getRows(op), tile);
    return tile.values;
  }

  SmallVector<Value> lower(Emitter &b, FetchOp op, Operands operands) const {
    return emitFetch(b, thread, op, operands.getRows(op));
  }

  SmallVector<Value> lower(Emitter &b, DecodeOp op, Operands operands) const {
    return emitDecode(b, thread, op, operands[op.getPacked()]).values;
  }

  SmallVector<Value> lower(Emitter &b, PrefetchOp op, Operands) const {
    emitPrefetch(b, thread, op);
    return {};
  }

  SmallVector<Value> lower(Emitter &b, ScatterOp op, Operands operands) const {
    emitScatter(b, thread, op, operands.getTile(op.getTile()),
                operands.getRows(op));
    return {};
  }

  SmallVector<Value> lower(Emitter &b, ScatterAddOp op,
                           Operands operands) const {
    emitScatterAdd(b, thread, op, operands.getTile(op.getTile()),
                   operands.getRows(op));
    return {};
  }
};

SmallVector<SmallVector<Value>> listResults(const SmallVector<Value> &only) {
  return {only};
}

SmallVector<SmallVector<Value>> listResults(ArrayRef<Registers> several) {
  return llvm::map_to_vector(several,
                             [](const Registers &tile) { return tile.values; });
}

template <typename OpT>
struct TilePattern : ConversionPattern {
  TilePattern(const TypeConverter &types, MLIRContext *context,
              Lowering lowering)
      : ConversionPattern(types, OpT::getOperationName(), 1, context),
        lowering(lowering) {}

  using ConversionPattern::matchAndRewrite;
  LogicalResult
  matchAndRewrite(Operation *op, ArrayRef<ValueRange> converted,
                  ConversionPatternRewriter &rewriter) const override {
    Emitter b(op->getLoc(), rewriter);
    SmallVector<SmallVector<Value>> results = listResults(
        lowering.lower(b, cast<OpT>(op), Operands(b, op, converted)));
    results.resize(op->getNumResults());
    for (auto [type, scalars] : llvm::zip(op->getResultTypes(), results))
      if (countSharedWords(type))
        scalars = b.toWords(scalars);
    rewriter.replaceOpWithMultiple(op, std::move(results));
    return success();
  }

  Lowering lowering;
};

} // namespace

static Value reduceTree(SmallVector<Value> values,
                        function_ref<Value(Value, Value)> combine) {
  for (size_t index = 0; index + 1 < values.size(); index += 2)
    values.push_back(combine(values[index], values[index + 1]));
  return values.back();
}

/// Whether a map that may be skipped changes any of this thread's elements.
static Value isNeeded(Emitter &b, MapOp op, Operands operands) {
  auto reduce = [&](ValueRange vectors, auto combine) {
    return reduceTree(operands.getTile(vectors.front()).values, combine);
  };
  Value isIdle = b.constant(b.getI1Type(), 1);
  if (op.getUnlessOne()) {
    for (Value factor : operands.getTile(op.getRows().front()).values)
      isIdle = b.bitAnd(b.equal(factor, 1), isIdle);
  } else if (op.getUnlessFinite()) {
    isIdle = b.isFinite(
        reduce(op.getTiles(), [&](Value x, Value y) { return b.add(x, y); }));
  } else if (op.getRows().empty()) {
    isIdle = b.atLeast(reduce(op.getColumns(),
                              [&](Value x, Value y) { return b.bitOr(x, y); }),
                       0);
  } else {
    auto least = [&](Value x, Value y) { return b.min(x, y); };
    Value last = reduce(op.getColumns(), [&](Value x, Value y) -> Value {
      return arith::MaxUIOp::create(b, x, y);
    });
    isIdle = b.inRange(last, b.max(reduce(op.getRows(), least), 0));
    if (op.getRows().size() > 1) {
      Value start = reduce(op.getRows().drop_front(),
                           [&](Value x, Value y) { return b.max(x, y); });
      isIdle =
          b.bitAnd(isIdle, b.atLeast(reduce(op.getColumns(), least), start));
    }
  }
  return b.equal(isIdle, 0);
}

SmallVector<Value> Lowering::lower(Emitter &b, MapOp op,
                                   Operands operands) const {
  // For fewer elements, testing their columns costs as much as the map.
  constexpr size_t kWorthSkipping = 16;
  if (op.getUnlessFinite() && op->use_empty() && op->getNumOperands() == 1) {
    SmallVector<Value> elements =
        operands.getTile(op.getTiles().front()).values;
    SmallVector<Value> arguments(op.getType().getRank(), b.i32(0));
    arguments.push_back(
        reduceTree(elements, [&](Value x, Value y) { return b.add(x, y); }));
    op.inlineElement(b, arguments);
    return elements;
  }
  if (!op.getUnlessOne() && !op.getUnlessFinite() &&
      !(op.getUnlessInRange() &&
        countRegisters(op.getType()) >= kWorthSkipping))
    return emitElements(b, op, operands);
  return b.choose(
      isNeeded(b, op, operands), [&] { return emitElements(b, op, operands); },
      operands.getTile(op.getTiles().front()).values);
}

SmallVector<Value> Lowering::emitElements(Emitter &b, MapOp op,
                                          Operands operands) const {
  Registers result = Registers::of(op);
  SmallVector<Value, 2> origin;
  for (int axis : llvm::seq<int>(op.getType().getRank()))
    origin.push_back(op.getBody()->getArgument(axis).use_empty()
                         ? Value()
                         : thread.getCoordinate(b, result.layout, axis));
  auto inputs = llvm::map_to_vector<2>(
      op.getOperands(), [&](Value input) { return operands.getTile(input); });
  auto retype = [&](Value value, Type type) {
    return value.getType() == type
               ? value
               : b.createOrFold<arith::BitcastOp>(type, value);
  };
  size_t tiles = op.getTiles().size(), rows = op.getRows().size();

  for (Coord element : result.getElements()) {
    SmallVector<Value> arguments;
    for (auto [axis, first] : llvm::enumerate(origin))
      arguments.push_back(first ? b.add(first, element[axis]) : first);
    for (auto [index, input] : llvm::enumerate(inputs))
      arguments.push_back(index < tiles          ? input[element]
                          : index < tiles + rows ? input[element.row()]
                                                 : input[element.column()]);
    for (auto [argument, type] :
         llvm::zip(arguments, op.getBody()->getArgumentTypes()))
      if (argument)
        argument = retype(argument, type);
    Value value = op.inlineElement(b, arguments);
    result[element] = retype(value, getRegisterType(value.getType()));
  }
  return result.values;
}

template <typename... OpTs>
static void addPatterns(RewritePatternSet &patterns, ConversionTarget &target,
                        const TypeConverter &types, Lowering lowering) {
  target.addIllegalOp<OpTs...>();
  patterns.add<TilePattern<OpTs>...>(types, patterns.getContext(), lowering);
}

LogicalResult distributeTiles(Operation *root, const Thread &thread,
                              Value memory) {
  TypeConverter types;
  types.addConversion([&](Type type, SmallVectorImpl<Type> &scalars) {
    RankedTensorType tile = getTileType(type);
    if (auto packed = dyn_cast<PackedType>(type))
      scalars.append(countWords(packed),
                     IntegerType::get(type.getContext(), 32));
    else if (size_t words = countSharedWords(type))
      scalars.append(words, IntegerType::get(type.getContext(), 32));
    else if (tile)
      scalars.append(countRegisters(tile),
                     getRegisterType(tile.getElementType()));
    // A slot with no offsets is a column of tensor memory.
    else if (auto slot = dyn_cast<SharedType>(type))
      scalars.push_back(slot.getOffsets()
                            ? memory.getType()
                            : IntegerType::get(type.getContext(), 32));
    else
      scalars.push_back(type);
    return success();
  });

  ConversionTarget target(*root->getContext());
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  RewritePatternSet patterns(root->getContext());
  addPatterns<AwaitOp, CopyOp, DecodeOp, EncodeOp, FetchOp, FoldOp, GatherOp,
              GatherScalesOp, IssueOp, MapOp, MmaOp, PrefetchOp, ReadOp,
              ReduceOp, RepeatOp, RescaleOp, ScatterAddOp, ScatterOp, SliceOp,
              SlotOp, SwapColumnsOp, TranscodeOp, WriteOp>(
      patterns, target, types, {thread, memory});
  scf::populateSCFStructuralTypeConversionsAndLegality(types, patterns, target);
  return applyPartialConversion(root, target, std::move(patterns));
}

} // namespace mlac
