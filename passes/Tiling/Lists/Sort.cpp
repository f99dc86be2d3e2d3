// Sorts the records by length, longest first, so that teams which take them in
// turn finish together. It is a stable sort into a few classes: neighbours of
// about one length stay neighbours, and share keys in the cache. Each block
// works out the whole order, and moves its share of the records.

#include "mlir/Dialect/Math/IR/Math.h"
#include "passes/Tiling/Lists/ListKernels.h"
#include "passes/Tiling/Threads.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

constexpr int64_t kClasses = 8;
/// A scan counts two classes, each in half a word.
constexpr int kHalf = 16;

int64_t getMaxSorted(const Target &target) {
  return std::min<int64_t>(countTableEntries(target, 1), 1 << (kHalf - 1));
}

static void emitSort(Emitter &b, const Groups &groups, Value count,
                     int64_t fields, const Target &target) {
  Value block = BlockIdOp::create(b), blocks = BlockCountOp::create(b);
  Threads threads(b, target);
  // For each record its keys, and later its place; or -1.
  Table table(b, getMaxSorted(target));
  auto countKeys = [&](Value number) -> Value {
    return memref::LoadOp::create(b, groups.keys, b.toIndex(number));
  };
  Value longest = threads.findMax(
      threads.load(count, countKeys, b.i32(0),
                   [&](Value number, Value keys, Emitter::State max) {
                     table.set(number, keys);
                     max[0] = b.max(max[0], keys);
                   })[0]);

  auto [first, end] = threads.getRange(count);
  Value grain =
      b.sub(b.i32(32),
            math::CountLeadingZerosOp::create(b, b.div(longest, kClasses)));
  // Counts the thread's records of each class, on from `places`.
  auto countOwn = [&](ValueRange places, bool writes) {
    return b.loop(first, end, 1, places, [&](Value number, Emitter::State own) {
      Value keys = table.get(number), isListed = b.atLeast(keys, 0);
      Value type =
          arith::ShRUIOp::create(b, b.sub(longest, b.max(keys, 0)), grain);
      Value shift = b.mul(b.rem(type, 2), kHalf), word = b.i32(0);
      Value one =
          b.select(isListed, arith::ShLIOp::create(b, b.i32(1), shift), 0);
      for (auto [pair, counts] : llvm::enumerate(own)) {
        Value isOwn = b.equal(b.div(type, 2), pair);
        word = b.select(isOwn, counts, word);
        counts = b.add(counts, b.select(isOwn, one, 0));
      }
      if (writes)
        table.set(number,
                  b.select(isListed,
                           b.bitAnd(arith::ShRUIOp::create(b, word, shift),
                                    (1 << kHalf) - 1),
                           -1));
    });
  };
  Value listed = b.i32(0);
  auto places = llvm::map_to_vector(
      countOwn(SmallVector(kClasses / 2, b.i32(0)), /*writes=*/false),
      [&](Value counts) {
        Sums sums = threads.scan(counts);
        Value second = b.add(listed, b.bitAnd(sums.total, (1 << kHalf) - 1));
        Value starts = b.add(listed, b.shift(second, kHalf));
        listed = b.add(second, b.shift(sums.total, -kHalf));
        return b.add(starts, sums.before);
      });
  countOwn(places, /*writes=*/true);
  threads.sync();

  Value sorted = groups.listing.records;
  Value own = b.add(b.mul(block, threads.getCount()), threads.id);
  auto move = [&](Value element, Emitter::State) {
    Value number = b.div(element, fields), field = b.rem(element, fields);
    Value place = table.get(number);
    b.when(b.atLeast(place, 0), [&] {
      emitStore(b, emitLoad(b, groups.unsorted, {number, field}), sorted,
                {b.add(place, 1), field});
    });
  };
  b.loop(own, b.mul(count, fields), b.mul(blocks, threads.getCount()), {},
         move);
  b.when(b.equal(own, 0),
         [&] { emitStore(b, listed, sorted, {b.i32(0), b.i32(0)}); });
}

void launchSort(Plan &plan, const Reader &reader, const Groups &groups,
                Value count) {
  constexpr int64_t kRecordsPerBlock = 128;
  if (matchPattern(count, m_Zero()))
    return;
  Emitter &host = plan.getEmitter();
  Value blocks = host.min(host.ceilDiv(host.toIndex(count), kRecordsPerBlock),
                          ProcessorsOp::create(host));
  plan.launch("sort", nullptr, blocks, [&](Kernel &kernel) {
    emitSort(kernel.b, groups.passTo(kernel), kernel.receive(count),
             Record::countFields(reader.views.size()), plan.getTarget());
  });
}

} // namespace mlac
