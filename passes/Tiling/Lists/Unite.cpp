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

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

constexpr int64_t kGroupsOfLanes = 16;
/// A word of the bitmap has this many bits, and above them the rank of the
/// first.
constexpr int kBitsPerWord = 16;
/// A larger union than this many eighths of `getMaxUnited` is given up.
constexpr int64_t kUnionEighths = 5;
/// What starting and ending a sequence costs, in the time of as many keys.
constexpr int64_t kSequenceKeys = 64;

int64_t getMaxUnited(const Target &target) {
  uint64_t fit = countTableEntries(target, 1) * 8 / (8 + kUnionEighths);
  return std::min<int64_t>(llvm::bit_floor(fit), Listing::kMaxIndices);
}

namespace {

class UnionBuilder {
public:
  UnionBuilder(const Reader &reader, const Groups &groups,
               const Target &target);
  void emit(Value percent);

private:
  /// The valid indices of one part, and the different ones among them.
  struct Counts {
    Value valid, different;
  };

  /// An *entry* is one slot of one query. Gives -1 for an invalid index.
  Value loadIndex(size_t part, Value entry);
  Counts rank(size_t part);
  /// Replaces the bits of `values` above the lowest `shift`, less `base`, by
  /// their rank. Returns how many different ones there are.
  Value rankHighBits(Value entries, Value base, Value shift, Value words);
  /// Returns whether no query repeats an index.
  Value writeUnion(size_t part, Value start, Value size);
  Value countEntries(size_t part) {
    return b.mul(group.queries, groups.slots[part]);
  }

  const Reader &reader;
  const Groups &groups;
  Emitter &b;
  Value number;
  Group group;
  Threads threads;
  int64_t maxUnion;
  /// Each entry's index, and later its rank; or -1.
  Table values;
  /// The bitmap, and later the members.
  Table table;
};

} // namespace

UnionBuilder::UnionBuilder(const Reader &reader, const Groups &groups,
                           const Target &target)
    : reader(reader), groups(groups), b(reader.b), number(BlockIdOp::create(b)),
      group(groups.describe(reader, number)),
      threads(b, target, kGroupsOfLanes),
      maxUnion(getMaxUnited(target) * kUnionEighths / 8),
      values(b, getMaxUnited(target)), table(b, maxUnion) {}

Value UnionBuilder::loadIndex(size_t part, Value entry) {
  Value slots = groups.slots[part];
  return loadValidIndex(group.getQuery(reader, b.div(entry, slots)), part,
                        b.rem(entry, slots));
}

Value UnionBuilder::rankHighBits(Value entries, Value base, Value shift,
                                 Value words) {
  auto forEachValid = [&](function_ref<void(Value, Value, Value, Value)> body) {
    threads.forEach(entries, [&](Value entry) {
      Value value = values.get(entry);
      b.when(b.atLeast(value, 0), [&] {
        Value offset = b.sub(value, base);
        Value high = arith::ShRUIOp::create(b, offset, shift);
        body(entry, offset, b.div(high, kBitsPerWord),
             arith::ShLIOp::create(b, b.i32(1), b.rem(high, kBitsPerWord)));
      });
    });
  };
  threads.forEach(words, [&](Value word) { table.set(word, b.i32(0)); });
  threads.sync();
  forEachValid(
      [&](Value, Value, Value word, Value bit) { table.setBits(word, bit); });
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
  addUp(ranks.before, /*writes=*/true);
  threads.sync();

  forEachValid([&](Value entry, Value offset, Value word, Value bit) {
    Value held = table.get(word);
    Value rank = b.add(b.shift(held, -kBitsPerWord),
                       math::CtPopOp::create(b, b.bitAnd(held, b.sub(bit, 1))));
    Value unit = arith::ShLIOp::create(b, b.i32(1), shift);
    values.set(entry,
               b.add(b.mul(rank, unit), b.bitAnd(offset, b.sub(unit, 1))));
  });
  threads.sync();
  return ranks.total;
}

UnionBuilder::Counts UnionBuilder::rank(size_t part) {
  enum { Count, Least, Largest };
  Value entries = countEntries(part);
  SmallVector<Value> found = threads.load(
      entries, [&](Value entry) { return loadIndex(part, entry); },
      {b.i32(0), b.i32(INT32_MAX), b.i32(-1)},
      [&](Value entry, Value index, Emitter::State own) {
        values.set(entry, index);
        Value isValid = b.atLeast(index, 0);
        own[Count] = b.add(own[Count], b.zeroExtend(isValid, b.getI32Type()));
        own[Least] = b.min(own[Least], b.bitAnd(index, INT32_MAX));
        own[Largest] = b.max(own[Largest], index);
      });
  threads.reduce(found, [&](size_t which, Value own, Value other) {
    return which == Count   ? b.add(own, other)
           : which == Least ? b.min(own, other)
                            : b.max(own, other);
  });

  enum { Base, Last, Different };
  auto closeGaps = [&](Emitter::State state) {
    Value excess = b.div(state[Last], maxUnion * kBitsPerWord);
    Value shift =
        b.sub(b.i32(32), math::CountLeadingZerosOp::create(b, excess));
    Value words = b.add(
        b.div(arith::ShRUIOp::create(b, state[Last], shift), kBitsPerWord), 1);
    state[Different] = rankHighBits(entries, state[Base], shift, words);
    state[Base] = b.i32(0);
    state[Last] = b.sub(arith::ShLIOp::create(b, state[Different], shift), 1);
    // With this few, the span has shrunk to an eighth at most.
    return b.bitAnd(b.less(b.i32(0), shift),
                    b.atLeast(b.i32(maxUnion), state[Different]));
  };
  Value last = b.max(b.sub(found[Largest], found[Least]), 0);
  return {found[Count],
          b.repeat({found[Least], last, b.i32(0)}, closeGaps)[Different]};
}

Value UnionBuilder::writeUnion(size_t part, Value start, Value size) {
  threads.forEach(size, [&](Value place) { table.set(place, b.i32(0)); });
  threads.sync();
  auto addMember = [&](Value entry, Value index, Emitter::State repeats) {
    Value place = values.get(entry);
    auto add = [&]() -> SmallVector<Value> {
      Value bit =
          arith::ShLIOp::create(b, b.i32(1), b.div(entry, groups.slots[part]));
      Value earlier = table.setBits(place, bit);
      b.when(b.equal(earlier, 0), [&] {
        emitStore(b, index, groups.listing.indices, b.add(start, place));
      });
      return {b.bitOr(repeats[0], b.bitAnd(earlier, bit))};
    };
    repeats[0] = b.choose(b.atLeast(place, 0), add, repeats)[0];
  };
  Value repeats = threads.load(
      countEntries(part), [&](Value entry) { return loadIndex(part, entry); },
      b.i32(0), addMember)[0];
  repeats = threads.findMax(repeats);
  threads.forEach(size, [&](Value place) {
    emitStore(b, b.convert(table.get(place), b.getI16Type()),
              groups.listing.members, b.add(start, place));
  });
  threads.sync();
  return b.equal(repeats, 0);
}

void UnionBuilder::emit(Value percent) {
  Value isShared = b.less(b.i32(1), group.queries),
        isFirst = b.equal(threads.id, 0);
  Value start = b.mul(b.mul(number, groups.size), groups.allSlots);
  Value together = b.i64(kSequenceKeys);
  Value apart = b.mul(b.toI64(group.queries), kSequenceKeys);
  for (auto [part, view] : llvm::enumerate(reader.views)) {
    auto [valid, size] = rank(part);
    int64_t block = mla::GatherKVOp(view).getBlockSize();
    together = b.add(together, b.mul(b.toI64(size), block));
    apart = b.add(apart, b.mul(b.toI64(valid), block));
    isShared = b.bitAnd(isShared, b.atLeast(b.i32(maxUnion), size));
    if (part + 1 == reader.views.size())
      isShared = b.bitAnd(isShared, b.atLeast(b.mul(apart, b.toI64(percent)),
                                              b.mul(together, 100)));
    // A member's one bit cannot say that it has an index twice.
    isShared = b.choose(
        isShared,
        [&]() -> SmallVector<Value> { return {writeUnion(part, start, size)}; },
        isShared)[0];
    b.when(isFirst, [&] { groups.writeList(b, number, part, start, size); });
    start = b.add(start, b.mul(groups.size, groups.slots[part]));
  }
  b.when(isFirst, [&] {
    Group listed = group;
    listed.queries = b.select(isShared, group.queries, 0);
    groups.writeRecord(b, number, listed);
    emitStore(b, b.select(isShared, b.i32(0), 1), groups.listing.areApart,
              number);
  });
}

void launchUnite(Plan &plan, const Reader &reader, const Groups &groups,
                 Value percent) {
  Emitter &host = plan.getEmitter();
  Value blocks =
      host.select(host.less(host.i32(1), groups.size), groups.perChunk, 0);
  plan.launch("unite", nullptr, host.toIndex(blocks), [&](Kernel &kernel) {
    // One block's barriers then overlap the other's work.
    kernel.getOp()->setAttr(TileDialect::kResidentAttr,
                            host.getI64IntegerAttr(2));
    Reader ownReader(kernel, reader);
    Groups own = groups.passTo(kernel);
    Value ownPercent = kernel.receive(percent);
    UnionBuilder(ownReader, own, plan.getTarget()).emit(ownPercent);
  });
}

} // namespace mlac
