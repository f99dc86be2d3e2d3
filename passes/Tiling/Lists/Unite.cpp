// A block builds the union of one group's indices, in shared memory.
//
// It sets a bit for each index in a bitmap. The bits before an index's own are
// its *rank*, which is its place in the union. So the union is ascending,
// whatever the order of the indices and of the threads:
//
//   query 0   7 2 5      bitmap, from 2   1 0 0 1 0 1 0 1
//   query 1   9 5 -1     union            2     5   7   9
//                        members          01    11  01  10
//
// If the indices span more than the bitmap has bits, only their high bits are
// ranked. That closes the gaps between them, and the step is repeated.

#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/Tiling/Lists/ListKernels.h"
#include "passes/Tiling/Threads.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// Each *worker* has some slots of one query, and takes a batch of them at a
/// time. On a GPU it is a thread.
constexpr int64_t kBatch = 8;
/// A word of the bitmap has this many bits, and above them the rank of the
/// first.
constexpr int kBitsPerWord = 16;
/// A larger union than this many eighths of `Capacity::indices` is given up.
constexpr int64_t kUnionEighths = 5;
/// What starting and ending a sequence costs, in the time of as many keys.
constexpr int64_t kSequenceKeys = 64;
/// A group of this many queries first tries two of them.
constexpr int64_t kProbedQueries = 6;

namespace {

/// The size of a block. A view of blocks of keys has fewer indices, so more
/// groups then share a processor.
struct Capacity {
  Capacity(const Reader &reader, const Target &target) {
    constexpr int64_t kMostWarps = 16, kLeastWarps = 2;
    int64_t fewer = kMostWarps / kLeastWarps;
    for (mla::GatherKVOp view : reader.views)
      fewer = std::min<int64_t>(fewer,
                                llvm::bit_floor<uint64_t>(view.getBlockSize()));
    uint64_t fit = countTableEntries(target, 1) * 8 / (8 + kUnionEighths);
    indices =
        std::min<int64_t>(llvm::bit_floor(fit), Listing::kMaxIndices) / fewer;
    workers = kMostWarps * Threads::kWordLanes / fewer;
    resident = 2 * fewer;
  }

  /// The most that a group's queries may have in one part of the view.
  int64_t indices;
  int64_t workers;
  /// One block's barriers overlap the work of the others.
  int64_t resident;
};

class UnionBuilder {
public:
  UnionBuilder(const Reader &reader, const Groups &groups, Value perQuery,
               const Target &target);
  void emit(Value percent);

private:
  /// Whether the first two queries have enough in common for the group.
  Value probe(Value percent);

  /// A worker's next slots: their places in `values`, and what `load` gives.
  struct Batch {
    SmallVector<Value> entries, indices;
    /// The bit of the worker's query.
    Value member;
  };
  /// The indices are loaded only if `loads`. Returns the last state.
  ValueRange
  forEachBatch(size_t part, bool loads, ValueRange state,
               function_ref<void(const Batch &, Emitter::State)> body);
  SmallVector<Value> getValues(const Batch &batch) {
    return llvm::map_to_vector(batch.entries,
                               [&](Value entry) { return values.get(entry); });
  }

  /// Gives an i1 for a union of at least `size` of a part's `valid` indices.
  using WantsFn = function_ref<Value(Value valid, Value size)>;
  /// Leaves each index's rank in `values`, and returns the union's size. It
  /// stops as soon as `wants` fails.
  Value rank(size_t part, Value &valid, WantsFn wants);
  /// One step of that: the bits above the lowest `shift` of each value less
  /// `base`, which is at most `last`.
  Value rankHighBits(size_t part, Value base, Value last, Value shift,
                     function_ref<Value(Value)> wants);
  /// Returns whether no query repeats an index.
  Value writeUnion(size_t part, Value start, Value size);
  /// Invalid indices set no bits, but go through the motions, in words of their
  /// own. That is quicker than a branch.
  void clearTable(Value words);
  Value orIdleWord(Value value, Value word) {
    return b.select(b.atLeast(value, 0), word, threads.lanes.own);
  }

  const Reader &reader;
  const Groups &groups;
  Emitter &b;
  /// The group's number in its chunk, and the workers of each of its queries.
  Value number, perQuery;
  Group group;
  Capacity capacity;
  Threads threads;
  int64_t maxUnion;
  /// Each slot's index, and later its rank; or -1.
  Table values;
  /// The bitmap, and later the members.
  Table table;
};

} // namespace

UnionBuilder::UnionBuilder(const Reader &reader, const Groups &groups,
                           Value perQuery, const Target &target)
    : reader(reader), groups(groups), b(reader.b), number(BlockIdOp::create(b)),
      perQuery(perQuery), group(groups.describe(reader, number)),
      capacity(reader, target),
      threads(b, target, capacity.workers / Threads::kWordLanes),
      maxUnion(capacity.indices * kUnionEighths / 8),
      values(b, capacity.indices), table(b, maxUnion) {}

ValueRange UnionBuilder::forEachBatch(
    size_t part, bool loads, ValueRange state,
    function_ref<void(const Batch &, Emitter::State)> body) {
  auto work = [&](Value worker, Emitter::State outer) {
    Value member = b.div(worker, perQuery), first = b.rem(worker, perQuery);
    QueryIndices own(group.getQuery(reader, member), part);
    Value bit = arith::ShLIOp::create(b, b.i32(1), member);
    auto takeBatch = [&](Value turn, Emitter::State inner) {
      Batch batch{.member = bit};
      for (int64_t step : llvm::seq(kBatch)) {
        Value next = b.add(turn, step);
        batch.entries.push_back(b.add(b.mul(next, capacity.workers), worker));
        if (loads)
          batch.indices.push_back(
              own.load(b.add(b.mul(next, perQuery), first)));
      }
      body(batch, inner);
    };
    Value turns = b.ceilDiv(groups.slots[part], perQuery);
    llvm::copy(b.loop(b.i32(0), turns, kBatch, outer, takeBatch),
               outer.begin());
  };
  return b.loop(threads.id, b.mul(group.queries, perQuery), threads.getCount(),
                state, work);
}

void UnionBuilder::clearTable(Value words) {
  threads.forEach(b.max(words, threads.lanes.count),
                  [&](Value word) { table.set(word, b.i32(0)); });
  threads.sync();
}

Value UnionBuilder::rankHighBits(size_t part, Value base, Value last,
                                 Value shift,
                                 function_ref<Value(Value)> wants) {
  auto getHigh = [&](Value offset) -> Value {
    return arith::ShRUIOp::create(b, offset, shift);
  };
  auto locate = [&](Value value) {
    Value high = getHigh(b.sub(value, base));
    Value bit = arith::ShLIOp::create(b, b.i32(1), b.rem(high, kBitsPerWord));
    return std::pair(orIdleWord(value, b.div(high, kBitsPerWord)), bit);
  };
  Value words = b.add(b.div(getHigh(last), kBitsPerWord), 1);
  clearTable(words);
  forEachBatch(part, /*loads=*/false, {},
               [&](const Batch &batch, Emitter::State) {
                 for (Value value : getValues(batch)) {
                   auto [word, bit] = locate(value);
                   table.setBits(word, b.select(b.atLeast(value, 0), bit, 0));
                 }
               });
  threads.sync();

  auto [first, end] = threads.getRange(words);
  auto addUp = [&](Value initial, bool writes) {
    return b.loop(first, end, 1, initial, [&](Value word, Emitter::State sum) {
      Value bits = table.get(word);
      if (writes)
        table.set(word, b.bitOr(bits, b.shift(sum[0], kBitsPerWord)));
      sum[0] = b.add(sum[0], math::CtPopOp::create(b, bits));
    })[0];
  };
  Sums ranks = threads.scan(addUp(b.i32(0), /*writes=*/false));
  auto replace = [&](const Batch &batch, Emitter::State) {
    Value unit = arith::ShLIOp::create(b, b.i32(1), shift);
    auto ranked = llvm::map_to_vector(getValues(batch), [&](Value value) {
      auto [word, bit] = locate(value);
      Value held = table.get(word);
      Value rank =
          b.add(b.shift(held, -kBitsPerWord),
                math::CtPopOp::create(b, b.bitAnd(held, b.sub(bit, 1))));
      Value low = b.bitAnd(b.sub(value, base), b.sub(unit, 1));
      return b.select(b.atLeast(value, 0), b.add(b.mul(rank, unit), low), -1);
    });
    for (auto [entry, value] : llvm::zip(batch.entries, ranked))
      values.set(entry, value);
  };
  b.when(wants(ranks.total), [&] {
    addUp(ranks.before, /*writes=*/true);
    threads.sync();
    forEachBatch(part, /*loads=*/false, {}, replace);
    threads.sync();
  });
  return ranks.total;
}

Value UnionBuilder::rank(size_t part, Value &valid, WantsFn wants) {
  enum { Count, Least, Largest };
  auto combine = [&](size_t which, Value own, Value other) -> Value {
    return which == Count   ? b.add(own, other)
           : which == Least ? arith::MinUIOp::create(b, own, other)
                            : b.max(own, other);
  };
  SmallVector<Value> found = forEachBatch(
      part, /*loads=*/true, {b.i32(0), b.i32(INT32_MAX), b.i32(-1)},
      [&](const Batch &batch, Emitter::State own) {
        for (auto [entry, index] : llvm::zip(batch.entries, batch.indices)) {
          values.set(entry, index);
          own[Count] = b.add(own[Count],
                             b.zeroExtend(b.atLeast(index, 0), b.getI32Type()));
          for (size_t which : {Least, Largest})
            own[which] = combine(which, own[which], index);
        }
      });
  threads.reduce(found, combine);
  valid = found[Count];

  enum { Base, Last, Size };
  auto isWanted = [&](Value size) { return wants(valid, size); };
  auto closeGaps = [&](Emitter::State state) {
    Value excess = b.div(state[Last], maxUnion * kBitsPerWord);
    Value shift =
        b.sub(b.i32(32), math::CountLeadingZerosOp::create(b, excess));
    state[Size] = rankHighBits(part, state[Base], state[Last], shift, isWanted);
    state[Base] = b.i32(0);
    state[Last] = b.sub(arith::ShLIOp::create(b, state[Size], shift), 1);
    // At most `maxUnion` are wanted, so the span has shrunk to an eighth.
    return b.bitAnd(b.less(b.i32(0), shift), isWanted(state[Size]));
  };
  Value last = b.max(b.sub(found[Largest], found[Least]), 0);
  return b.repeat({found[Least], last, b.i32(0)}, closeGaps)[Size];
}

Value UnionBuilder::writeUnion(size_t part, Value start, Value size) {
  clearTable(size);
  auto addMembers = [&](const Batch &batch, Emitter::State repeats) {
    SmallVector<Value> places = getValues(batch);
    auto earlier = llvm::map_to_vector(places, [&](Value place) {
      Value bit = b.select(b.atLeast(place, 0), batch.member, 0);
      Value old = table.setBits(orIdleWord(place, place), bit);
      repeats[0] = b.bitOr(repeats[0], b.bitAnd(old, bit));
      return old;
    });
    for (auto [place, old, index] : llvm::zip(places, earlier, batch.indices))
      b.when(b.bitAnd(b.atLeast(place, 0), b.equal(old, 0)), [&] {
        emitStore(b, index, groups.listing.indices, b.add(start, place));
      });
  };
  Value repeats = threads.findMax(
      forEachBatch(part, /*loads=*/true, b.i32(0), addMembers)[0]);
  threads.forEach(size, [&](Value place) {
    emitStore(b, b.convert(table.get(place), b.getI16Type()),
              groups.listing.members, b.add(start, place));
  });
  return b.equal(repeats, 0);
}

/// If no two queries have more in common than these neighbours, the union lacks
/// at most that for each pair. So unrelated selections are mostly not read.
Value UnionBuilder::probe(Value percent) {
  Value others = b.sub(group.queries, 1);
  auto wants = [&](Value valid, Value size) {
    return b.bitAnd(b.atLeast(b.i32(maxUnion), size),
                    b.atLeast(b.mul(b.mul(b.sub(valid, size), others), 100),
                              b.mul(valid, b.sub(b.i32(100), percent))));
  };
  llvm::SaveAndRestore queries(group.queries, b.i32(2));
  llvm::SaveAndRestore workers(perQuery, b.i32(capacity.workers / 2));
  Value valid, size = rank(0, valid, wants);
  return wants(valid, size);
}

void UnionBuilder::emit(Value percent) {
  Value isShared = b.less(b.i32(1), group.queries);
  if (mla::GatherKVOp view = reader.views.front();
      reader.views.size() == 1 && view.getBlockSize() == 1)
    isShared = b.choose(
        b.atLeast(group.queries, kProbedQueries),
        [&]() -> SmallVector<Value> { return {probe(percent)}; }, isShared)[0];
  Value start = b.mul(b.mul(number, groups.size), groups.allSlots);
  // In keys, for the parts so far.
  Value together = b.i64(kSequenceKeys);
  Value apart = b.mul(b.toI64(group.queries), kSequenceKeys);
  SmallVector<std::pair<Value, Value>> lists;
  for (size_t part : llvm::seq(reader.views.size())) {
    auto addKeys = [&](Value keys, Value indices) {
      mla::GatherKVOp view = reader.views[part];
      return b.add(keys, b.mul(b.toI64(indices), view.getBlockSize()));
    };
    auto wants = [&](Value valid, Value size) {
      Value fits = b.atLeast(b.i32(maxUnion), size);
      if (part + 1 < reader.views.size())
        return fits;
      return b.bitAnd(fits,
                      b.atLeast(b.mul(addKeys(apart, valid), b.toI64(percent)),
                                b.mul(addKeys(together, size), 100)));
    };
    auto unite = [&]() -> SmallVector<Value> {
      Value valid, size = rank(part, valid, wants), pays = wants(valid, size);
      // A member's one bit cannot say that it has an index twice.
      auto write = [&]() -> SmallVector<Value> {
        return {writeUnion(part, start, size)};
      };
      return {b.choose(pays, write, pays)[0], valid, size};
    };
    ValueRange found =
        b.choose(isShared, unite, {isShared, b.i32(0), b.i32(0)});
    isShared = found[0];
    Value valid = found[1], size = found[2];
    lists.emplace_back(start, size);
    start = b.add(start, b.mul(groups.size, groups.slots[part]));
    together = addKeys(together, size);
    apart = addKeys(apart, valid);
  }
  b.when(b.equal(threads.id, 0), [&] {
    Group listed = group;
    listed.queries = b.select(isShared, group.queries, 0);
    groups.writeRecord(reader, number, listed, lists);
    emitStore(b, b.select(isShared, b.i32(0), 1), groups.listing.areApart,
              number);
  });
}

Value countUnitable(const Reader &reader, Value slots, const Target &target) {
  Emitter &b = reader.b;
  Capacity capacity(reader, target);
  Value workers = b.ceilDiv(slots, capacity.indices / capacity.workers);
  return b.div(b.i32(capacity.workers), b.max(workers, 1));
}

void launchUnite(Plan &plan, const Reader &reader, const Groups &groups,
                 Value percent) {
  Emitter &host = plan.getEmitter();
  Value blocks =
      host.select(host.less(host.i32(1), groups.size), groups.perChunk, 0);
  plan.launch("unite", nullptr, host.toIndex(blocks), [&](Kernel &kernel) {
    Capacity capacity(reader, plan.getTarget());
    kernel.getOp()->setAttr(TileDialect::kResidentAttr,
                            host.getI64IntegerAttr(capacity.resident));
    Reader ownReader(kernel, reader);
    Groups own = groups.passTo(kernel);
    Value ownPercent = kernel.receive(percent);
    Value perQuery =
        kernel.receive(host.div(host.i32(capacity.workers), groups.size));
    UnionBuilder(ownReader, own, perQuery, plan.getTarget()).emit(ownPercent);
  });
}

} // namespace mlac
