// One block sorts the records by length, longest first, so that teams which
// take them in turn finish together. It is a stable sort into a few classes:
// neighbours of about one length stay neighbours, and share keys in the cache.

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

static void emitSort(Emitter &b, ArrayRef<mla::GatherKVOp> views,
                     const Groups &groups, Value count, const Target &target) {
  Threads threads(b, target);
  // For each record its keys, then its class, and then its place; or -1.
  Table table(b, getMaxSorted(target));
  auto load = [&](Value number, int64_t field) {
    return emitLoad(b, groups.unsorted, {number, b.i32(field)});
  };
  auto countKeys = [&](Value number) {
    Value keys = b.i32(0);
    for (auto [part, view] : llvm::enumerate(views))
      keys = b.add(keys, b.min(b.mul(load(number, Record::getLength(part)),
                                     mla::GatherKVOp(view).getBlockSize()),
                               kMaxCount / std::ssize(views)));
    return b.select(b.equal(load(number, Record::Queries), 0), b.i32(-1), keys);
  };
  Value longest = threads.findMax(
      threads.load(count, countKeys, b.i32(0),
                   [&](Value number, Value keys, Emitter::State max) {
                     table.set(number, keys);
                     max[0] = b.max(max[0], keys);
                   })[0]);

  auto [first, end] = threads.getRange(count);
  Value step = b.add(b.div(longest, kClasses), 1);
  // Counts the thread's records in `places`, after it has `visit`ed each.
  auto countOwn = [&](ValueRange places, bool writes) {
    return b.loop(first, end, 1, places, [&](Value number, Emitter::State own) {
      Value keys = table.get(number), isListed = b.atLeast(keys, 0);
      Value type = b.div(b.sub(longest, b.max(keys, 0)), step);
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
  int64_t fields = Record::countFields(views.size());
  threads.forEach(count, [&](Value number) {
    Value place = table.get(number);
    b.when(b.atLeast(place, 0), [&] {
      for (auto [field, value] : llvm::enumerate(
               llvm::map_to_vector(llvm::seq(fields), [&](int64_t field) {
                 return load(number, field);
               })))
        emitStore(b, value, sorted, {b.add(place, 1), b.i32(int64_t(field))});
    });
  });
  b.when(b.equal(threads.id, 0),
         [&] { emitStore(b, listed, sorted, {b.i32(0), b.i32(0)}); });
}

void launchSort(Plan &plan, const Reader &reader, const Groups &groups,
                Value count) {
  Emitter &host = plan.getEmitter();
  plan.launch("sort", nullptr, host.toIndex(host.min(count, 1)),
              [&](Kernel &kernel) {
                emitSort(kernel.b, reader.views, groups.passTo(kernel),
                         kernel.receive(count), plan.getTarget());
              });
}

} // namespace mlac
