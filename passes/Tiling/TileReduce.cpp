#include "passes/Tiling/TileReduce.h"

#include "dialect/MLA/RowProgram.h"
#include "passes/Prepare/Presets.h"
#include "passes/Support/Kernels.h"
#include "passes/Tiling/Keys.h"
#include "passes/Tiling/StepTiler.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {
namespace {

/// With a window over a view without indices, each cluster has keys of its own,
/// and an item's entries count from those.
class SlidingWindow {
public:
  SlidingWindow(const Reader &reader, ScheduleAttr schedule)
      : reader(reader), b(reader.b),
        clusterRows(schedule.getHeads() * schedule.getClusterSize()),
        granule(schedule.getTokens() *
                std::max<int64_t>(schedule.getUnroll().size(), 1)) {}

  bool exists() const { return reader.op.getWindow() && !reader.isIndexed; }
  /// The first key that `row`, or any later row of `sequence`, sees.
  Value findFirstKey(const Sequence &sequence, Value row, Value keys) const {
    return b.min(sequence.getStartKey(
                     b.max(sequence.getQuery(row), sequence.begin), keys),
                 keys);
  }
  /// Tiles begin where they would without a window, so that a row's bits do not
  /// depend on its neighbours.
  Value getOrigin(Value firstKey) const {
    return b.mul(b.div(firstKey, granule), granule);
  }
  /// `length`, or about the most entries that one cluster has.
  Value limit(Value length) const {
    if (!exists())
      return length;
    Value positions =
        b.add(b.ceilDiv(b.i32(clusterRows), b.max(reader.group, 1)),
              std::min<int64_t>(*reader.op.getWindow(), kMaxCount));
    return b.min(
        length, b.add(b.ceilDiv(positions, reader.op.getKeyStride()), granule));
  }
  /// What each of a sequence's clusters counts as, of its `length` entries.
  Value measure(const Sequence &sequence, Value length) const {
    if (!exists())
      return length;
    return limit(
        b.sub(length, getOrigin(findFirstKey(sequence, b.i32(0), length))));
  }

  const Reader &reader;
  Emitter &b;
  int64_t clusterRows, granule;
};

/// One work item: a tile of a sequence's rows, and a range of its keys.
class ReductionItem : public StepTiler {
public:
  ReductionItem(const Reader &reader, const Item &item, ScheduleAttr schedule,
                const Partials &partials);

  void emit();

private:
  void emitOp(Operation *inner) override;
  bool emitKeyOp(Operation *inner) override;
  void moveToScalars() override;
  Value getKeyVector(Value vector) override;
  Value checkProducts(Value products) override;

  Value getEndKey(Value query) { return sequence.getEndKey(query, keyCount); }
  Value getStartKey(Value query) {
    return sequence.getStartKey(query, keyCount);
  }
  Value limitKeys();
  void isolateOnRetry();
  void skipToWindow(const SlidingWindow &window);
  KeyTile emitKeys(Value number);
  Value getVisible(Value vector, double neutral);
  void emitEpilogue(ValueRange state);
  void retryIfSpoiled(Value sums);
  void writePartial(Value tile, const Partials::Vectors &vectors);
  Rows locatePartial();

  const Item &item;
  const Partials &partials;
  Sequence sequence;
  Keys keys;
  /// The view's keys, before any are hidden.
  Value keyCount;
  /// The item's entries, among the sequence's. `end` may be null.
  Value begin, end;
  /// Each row's `getStartKey` and `getEndKey`, if rows differ in those.
  Value startKeys, endKeys;
  /// Null unless a block may retry; see `isolateOnRetry`.
  AttemptOp attempt;
  /// The attempt's rows, which are all the sequence's and then one query's: the
  /// tile's place among them, and their number.
  struct {
    Value offset, count;
  } taken;
  /// If queries are grouped: each row's bit, and the iteration's `members`.
  Value memberBits, members;
  /// Whether the step reads keys' positions. Shared memory may then have no
  /// room to send `members` too, so the mask loads them.
  bool reloadsMembers = false;
  /// Emits the iteration's first entry.
  std::function<Value()> getFirst;
  /// The iteration's key vectors, once they are in the role that masks.
  DenseMap<Value, Value> arrived;
  /// Where the epilogue's features and its scalars are written.
  Block *wholeOutput = nullptr, *wholeStatistics = nullptr;
};

} // namespace

ReductionItem::ReductionItem(const Reader &reader, const Item &item,
                             ScheduleAttr schedule, const Partials &partials)
    : StepTiler(reader, schedule), item(item), partials(partials),
      sequence(reader, item.sequence), keys(sequence, tokens),
      keyCount(keys.getKeyCount()), begin(item.begin), end(item.end) {
  rows = sequence.getRows(item.firstRow, schedule.getHeads(), keyCount);
  op.getStep().walk([&](mla::CoordinateOp coordinate) {
    reloadsMembers |=
        reader.isGrouped() && coordinate.getKind() == mla::Coordinate::Key;
  });
}

void ReductionItem::skipToWindow(const SlidingWindow &window) {
  Value first = window.findFirstKey(
      sequence, b.sub(item.lastRow, window.clusterRows - 1), keyCount);
  keys.startAtKey(first);
  Value origin = window.getOrigin(first);
  auto move = [&](Value entry) {
    return b.add(b.min(entry, b.sub(keyCount, origin)), origin);
  };
  begin = move(begin);
  if (end)
    end = move(end);
}

/// A tile's queries see different keys, and the weight 0 does not keep a NaN in
/// a hidden value out of their sums. So a block that meets one runs its items
/// again, and attempt n then takes only the n-th query of the cluster's rows.
void ReductionItem::isolateOnRetry() {
  int64_t blocks = schedule.getClusterSize();
  Value requests, mailbox;
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(b.getInsertionBlock()
                                   ->getParent()
                                   ->getParentOfType<KernelOp>()
                                   .getBody());
    requests = TableOp::create(b, 2, /*offset=*/nullptr);
    if (blocks > 1)
      mailbox = TableOp::create(b, AllGatherOp::countEntries(blocks, 1),
                                /*offset=*/nullptr);
  }
  attempt = AttemptOp::create(b, requests, mailbox);
  enum { FirstRow, Rows, StartKey, EndKey };
  auto findQuery = [&]() -> SmallVector<Value> {
    Value clusterRow = b.sub(item.lastRow, blocks * rows.size - 1);
    Value number = b.add(b.div(clusterRow, reader.group), b.sub(attempt, 1));
    Value query = b.add(sequence.firstQuery, number);
    Value first = b.mul(number, reader.group);
    return {first, b.max(b.min(b.sub(sequence.rows, first), reader.group), 0),
            op.getWindow() ? getStartKey(query) : b.i32(0), getEndKey(query)};
  };
  ValueRange found =
      b.choose(b.less(b.i32(0), attempt), findQuery,
               {b.i32(0), sequence.rows, b.i32(0), b.i32(INT32_MAX)});
  keys.endAtEntry(found[EndKey]);
  if (op.getWindow())
    keys.startAtKey(found[StartKey]);
  taken = {b.sub(item.firstRow, found[FirstRow]), found[Rows]};
}

/// Returns the number of this item's keys.
Value ReductionItem::limitKeys() {
  if (reader.isGrouped())
    memberBits = emitVector(b, rows.size, [&](Value row) -> Value {
      Value member = b.div(b.add(item.firstRow, row), reader.group);
      return arith::ShLIOp::create(b, b.i32(1),
                                   b.min(member, kMaxGroupedQueries));
    });
  else if (reader.isIndexed)
    keys.endAtKey(getEndKey(sequence.firstQuery));
  else
    keys.endAtEntry(getEndKey(sequence.getClampedQuery(item.lastRow)));
  if (SlidingWindow window(reader, schedule); window.exists())
    skipToWindow(window);
  else if (reader.hasOneQuery())
    keys.startAtKey(getStartKey(sequence.firstQuery));
  if (end)
    keys.endAtEntry(end);
  if (!reader.isIndexed && op.getCausal())
    isolateOnRetry();

  auto mapQueries = [&](Value (ReductionItem::*getBound)(Value)) {
    return emitVector(b, rows.size, [&](Value row) {
      return (this->*getBound)(sequence.getQuery(b.add(item.firstRow, row)));
    });
  };
  if (reloadsMembers
          ? op.getCausal()
          : !reader.isIndexed && (op.getCausal() || reader.isRagged()))
    endKeys = mapQueries(&ReductionItem::getEndKey);
  if (endKeys && op.getWindow())
    startKeys = mapQueries(&ReductionItem::getStartKey);
  return b.max(b.sub(keys.getLength(), begin), 0);
}

void ReductionItem::emit() {
  Value length = limitKeys();
  emitPrologue();
  emitEpilogue(emitLoop(length, [&](Value trip) { return emitKeys(trip); }));
  closeStages();
}

StepTiler::KeyTile ReductionItem::emitKeys(Value number) {
  getFirst = [=, this] { return b.add(b.mul(number, tokens), begin); };
  Keys::Tile tile = keys.emitStages(getFirst, schedule);
  // With indices, other queries' sequences read the same keys.
  for (Value gathered : {tile.rows, tile.values})
    if (auto gather = getStagedOp<GatherOp>(gathered))
      gather.setOnce(item.hasAllRows && !reader.isIndexed);
  members = tile.members;
  return {tile.positions, tile.rows, tile.values};
}

/// In a stage of its own, so that a schedule can have the positions arrive
/// while the MMA runs.
Value ReductionItem::getKeyVector(Value vector) {
  OpBuilder::InsertionGuard guard(b);
  enterStage(stage::kMaskKeys);
  Value &known = arrived[vector];
  if (!known)
    known = reloadsMembers && vector == members ? keys.loadMembers(getFirst())
                                                : emitArrival(b, vector);
  return known;
}

/// Rounding errors in one head's dot products move that head's results. Among
/// few heads, that is most of a query's error.
Value ReductionItem::checkProducts(Value products) {
  constexpr int64_t kEnoughHeads = 8;
  if (!op.getLossy())
    return products;
  return ExactIfOp::create(b, b.less(reader.group, kEnoughHeads), products,
                           /*rows=*/Value());
}

void ReductionItem::moveToScalars() {
  if (wholeOutput)
    enterStage(stage::kNormalize);
  else if (auto stage = stages.lookup(stage::kAccumulate);
           stage && b.getInsertionBlock() == stage.getBody())
    enterStage(stage::kState);
}

/// The tile of the key vector `vector`, with `neutral` for hidden keys.
Value ReductionItem::getVisible(Value vector, double neutral) {
  Value tile = tiles.lookup(vector);
  if (auto source = vector.getDefiningOp<mla::KeyReductionOp>();
      source && source.getHiddenResult() == neutral)
    return tile;
  OpBuilder::InsertionGuard guard(b);
  enterStage(stepStages.getMaskStage(vector));
  if (!members || reloadsMembers)
    tile = emitMask(tile, startKeys, endKeys, neutral);
  if (!members)
    return tile;
  return emitMap(b, getShape(tile),
                 {.tiles = {tile},
                  .rows = {memberBits},
                  .columns = {getKeyVector(members)}},
                 [&](MapScalars in) {
                   Value isMember =
                       arith::CmpIOp::create(b, arith::CmpIPredicate::ne,
                                             b.bitAnd(in[1], in[2]), b.i32(0));
                   return b.select(isMember, in[0], neutral);
                 });
}

/// An op that reduces over keys is the same op on tiles.
bool ReductionItem::emitKeyOp(Operation *inner) {
  auto reduction = dyn_cast<mla::KeyReductionOp>(inner);
  auto found = llvm::find_if(inner->getOperands(), mla::isKeyVector);
  if (!reduction || found == inner->operand_end())
    return false;
  Value visible = getVisible(*found, reduction.getNeutralElement());
  if (auto reduce = dyn_cast<mla::ReduceOp>(inner)) {
    tiles.map(reduce.getResult(),
              emitReduce(b, reduce.getKind(), visible, rows.size));
    return true;
  }

  if (llvm::any_of(inner->getOperandTypes(), llvm::IsaPred<mla::KVType>)) {
    OpBuilder::InsertionGuard guard(b);
    enterStage(stage::kRound);
    visible = emitRounded(b, visible, getElementTypeOrSelf(trip.values));
  }
  auto operands = llvm::map_to_vector(inner->getOperands(), [&](Value own) {
    return own == *found                     ? visible
           : isa<mla::KVType>(own.getType()) ? trip.values
                                             : getTile(own);
  });
  Operation *tiled = b.clone(*inner);
  tiled->setOperands(operands);
  for (auto [own, tile] : llvm::zip(inner->getResults(), tiled->getResults())) {
    SmallVector<int64_t> shape{rows.size};
    if (isa<TensorType>(own.getType()))
      shape.push_back(mla::isKeyVector(own) ? tokens : countColumns(own));
    tile.setType(RankedTensorType::get(shape, getElementTypeOrSelf(own)));
    tiles.map(own, tile);
  }
  return true;
}

void ReductionItem::emitOp(Operation *inner) {
  if (wholeOutput)
    b.setInsertionPoint(wholeOutput->getTerminator());
  // Scores reach later stages only through `mask`, where a schedule may change
  // their layout.
  for (Value operand : inner->getOperands())
    if (operand.getDefiningOp<mla::DotOp>() && isa<mla::MapOp>(inner) &&
        stepStages.get(inner) == stage::kState) {
      enterStage(stage::kMaskScores);
      tiles.map(operand, emitArrival(b, tiles.lookup(operand)));
    }
  StepTiler::emitOp(inner);
}

/// The same rows in the workspace, as its first axis.
Rows ReductionItem::locatePartial() {
  Value listed = emitVector(b, rows.size, [&](Value row) {
    return b.select(rows.exists(row), row, -1);
  });
  return {{b.toIndex(item.partialRow)}, listed, nullptr, 0};
}

void ReductionItem::writePartial(Value tile, const Partials::Vectors &vectors) {
  auto write = [&](Value own, Value tensor) {
    locatePartial().scatter(b, own, tensor, b.index(0));
  };
  Type element = getElementTypeOrSelf(vectors.elements);
  if (!vectors.scales)
    return write(emitRounded(b, tile, element), vectors.elements);
  Coord size = getShape(tile);
  auto encoded =
      EncodeOp::create(b, RankedTensorType::get(size, element),
                       RankedTensorType::get(
                           size / Coord(1, mla::kWidthGranule), b.getF32Type()),
                       tile);
  write(encoded.getCodes(), vectors.elements);
  write(encoded.getScales(), vectors.scales);
}

/// The weight 0 does not keep one query's NaN out of another's sum, so rows
/// that have any are run again, a query at a time: a group's by a later launch,
/// and others by this block.
void ReductionItem::retryIfSpoiled(Value sums) {
  auto ifSpoiled = [&](function_ref<void()> act) {
    auto test = [&](MapScalars in) {
      b.when(b.equal(b.isFinite(in[0]), 0), act);
      return in[0];
    };
    MapOp::create(b, getShape(sums), MapInputs{.tiles = {sums}}, test)
        .setUnlessFinite(true);
  };
  if (reader.isGrouped())
    return ifSpoiled([&] {
      const Listing &listing = *reader.listing;
      AtomicRMWOp::create(
          b, b.getI32Type(), LLVM::AtomicBinOp::_or,
          LLVM::AtomicOrdering::monotonic, b.i32(1), listing.areApart,
          b.toIndex(listing.loadField(b, sequence.record, Record::Number)));
    });
  // The same for all items: the most queries that a cluster's rows can have.
  auto request = [&] {
    Value last = b.i32(schedule.getClusterSize() * schedule.getHeads() - 1);
    SetBitsOp::create(
        b, attempt.getRequests(), b.i32(0),
        b.min(b.add(b.ceilDiv(last, reader.group), 1), reader.queries));
  };
  b.when(b.less(reader.group, taken.count), [&] { ifSpoiled(request); });
}

/// An item that has only some of its rows' keys writes their state instead.
void ReductionItem::emitEpilogue(ValueRange state) {
  openStages({stage::kNormalize, stage::kOutput, stage::kStatistics});
  if (attempt)
    rows.exists = [this](Value row) {
      return b.inRange(b.add(taken.offset, row), taken.count);
    };
  OpBuilder::InsertionGuard guard(b);
  enterStage(stage::kOutput);
  for (Value tile : state)
    if ((reader.isGrouped() || attempt) &&
        getTileType(tile.getType()).getRank() == 2)
      retryIfSpoiled(tile);
  auto branchIn = [&](StringRef name, int64_t rank,
                      function_ref<void(Value, size_t)> writeState) {
    enterStage(name);
    if (!item.isWhole)
      return b.getInsertionBlock();
    auto branch = scf::IfOp::create(b, item.isWhole, /*withElseRegion=*/true);
    b.setInsertionPointToStart(branch.elseBlock());
    size_t number = 0;
    for (Value tile : state)
      if (getTileType(tile.getType()).getRank() == rank)
        writeState(tile, number++);
    return branch.thenBlock();
  };
  wholeOutput = branchIn(stage::kOutput, 2, [&](Value tile, size_t number) {
    writePartial(tile, partials.vectors[number]);
  });
  wholeStatistics =
      branchIn(stage::kStatistics, 1, [&](Value tile, size_t number) {
        locatePartial().scatter(b, tile, partials.scalars, b.index(number));
      });

  // Features meet the state's scalars only through a stage, which a schedule
  // can put in another role or follow with a change of layout.
  Block &body = op.getEpilogue().front();
  SmallVector<Value> arguments(state);
  enterStage(stage::kNormalize);
  for (auto [argument, tile] : llvm::zip(body.getArguments(), arguments))
    if (!mla::isFeatureVector(argument) &&
        llvm::any_of(argument.getUsers(), [](Operation *user) {
          return isa<mla::MapOp>(user->getParentOp());
        }))
      tile = emitArrival(b, tile);
  emitBlock(body, arguments);
  tiles.map(body.getArguments(), state);
  for (auto [value, result] : llvm::zip(mla::getYielded(body), op.getResults()))
    if (Value tensor = scope[result]) {
      Block *block =
          mla::isFeatureVector(value) ? wholeOutput : wholeStatistics;
      b.setInsertionPoint(block->getTerminator());
      write(value, tensor);
    }
}

Workload describeReduction(const Reader &reader, ScheduleAttr schedule) {
  Emitter &b = reader.b;
  mla::OnlineReduceOp op = reader.op;
  bool hasFixedParts = reader.hasFixedParts();
  bool maySplit = hasFixedParts || (op.isSplit() && !op.getBatchInvariant());
  int64_t tokens = schedule.getTokens();
  SlidingWindow window(reader, schedule);
  return {
      .b = b,
      .schedule = schedule,
      .sequences = reader.countSequences(),
      .typicalRows = reader.countTypicalRows(),
      .maxLength = window.limit(getMaxLength(reader, tokens)),
      .haveEqualRows = reader.haveEqualRows(),
      .haveEqualLengths = haveEqualLengths(reader),
      .maySplit = maySplit,
      .mustBalance =
          !reader.isIndexed && (reader.isRagged() || !haveEqualLengths(reader)),
      .isMerged = maySplit,
      .isSorted = reader.listing.has_value(),
      .rowsPerKey =
          op.getCausal() && !reader.isIndexed && !window.exists()
              ? b.toI32(b.min(b.mul(b.toIndex(reader.group), op.getKeyStride()),
                              kMaxCount))
              : Value(),
      .partLength =
          hasFixedParts ? std::optional(kFixedPartLength) : std::nullopt,
      .unpaddedRequests = reader.unpaddedRequests,
      .measure = [&reader, tokens, window](Value number) -> Workload::Size {
        Sequence sequence(reader, number);
        return {window.measure(sequence, Keys(sequence, tokens).getLength()),
                sequence.rows};
      }};
}

void emitReductionItem(const Reader &reader, const Item &item,
                       ScheduleAttr schedule, const Partials &partials) {
  ReductionItem(reader, item, schedule, partials).emit();
}

} // namespace mlac
