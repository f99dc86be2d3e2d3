// A warp copies one query's valid indices to its list, in their order. If a
// sample has no invalid one, there is little to gain, and contiguous i32 stay
// in place.

#include "lib/Target/GpuTarget.h"
#include "passes/Tiling/Lists/ListKernels.h"
#include "passes/Tiling/Threads.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

constexpr int64_t kWarps = 4;

static Value hasGaps(const Lanes &warp, const QueryIndices &indices) {
  constexpr int64_t kSamples = 32;
  Emitter &b = warp.b;
  auto sample = [&](Value number, Emitter::State gaps) {
    Value slot = b.div(b.mul(b.sub(indices.length, 1), number), kSamples - 1);
    gaps[0] = b.bitOr(gaps[0], b.shift(indices.load(slot), -31));
  };
  Value samples =
      b.select(b.less(b.i32(0), indices.length), b.i32(kSamples), 0);
  Value gaps = b.loop(warp.own, samples, warp.count, b.i32(0), sample)[0];
  return b.less(b.i32(0), warp.sum(gaps));
}

/// Returns the list's length.
static Value compact(const Lanes &warp, const QueryIndices &own, Value list,
                     Value start) {
  // One scan counts four loads' valid indices, each in a byte.
  constexpr int kScans = 2, kPerScan = 4;
  Emitter &b = warp.b;
  auto copySome = [&](Value first, Emitter::State length) {
    auto loaded = llvm::map_to_vector(llvm::seq(kScans * kPerScan), [&](int n) {
      return own.load(b.add(b.add(first, warp.own), n * warp.count));
    });
    for (int scan : llvm::seq(kScans)) {
      ArrayRef<Value> indices =
          ArrayRef(loaded).slice(size_t(scan) * kPerScan, kPerScan);
      Value packed = b.i32(0);
      for (auto [byte, index] : llvm::enumerate(indices))
        packed = b.bitOr(
            packed, b.select(b.atLeast(index, 0), b.i32(1 << 8 * byte), 0));
      Sums counts = warp.scan(packed);
      for (auto [byte, index] : llvm::enumerate(indices)) {
        auto unpack = [&](Value word) {
          return b.bitAnd(b.shift(word, -8 * int(byte)), 0xff);
        };
        b.when(b.atLeast(index, 0), [&] {
          emitStore(b, index, list,
                    b.add(b.add(start, length[0]), unpack(counts.before)));
        });
        length[0] = b.add(length[0], unpack(counts.total));
      }
    }
  };
  return b.loop(b.i32(0), own.length, warp.count * kScans * kPerScan, b.i32(0),
                copySome)[0];
}

static void emitCompact(const Reader &reader, const Groups &groups,
                        const Target &target) {
  Emitter &b = reader.b;
  const GpuTarget *gpu = target.asGpu();
  Value block = BlockIdOp::create(b);
  Threads threads(b, target, kWarps, gpu ? gpu->getLimits().warpSize : 1);
  Value number = b.add(b.mul(block, threads.groups), threads.group);
  Value inChunk = b.div(number, groups.size),
        member = b.rem(number, groups.size);
  Group group = groups.describe(reader, inChunk);
  Value isApart =
      b.bitOr(b.equal(groups.size, 1),
              b.equal(emitLoad(b, groups.listing.areApart, inChunk), 1));
  Value isListed = b.bitAnd(isApart, b.less(member, group.queries));

  Sequence query = group.getQuery(reader, member);
  Value start = b.mul(number, groups.allSlots);
  SmallVector<std::pair<Value, Value>> lists;
  for (auto [part, slots] : llvm::enumerate(groups.slots)) {
    auto list = [&]() -> SmallVector<Value> {
      QueryIndices own(query, part);
      return b.choose(
          b.bitOr(hasGaps(threads.lanes, own), b.equal(own.areLikeList, 0)),
          [&]() -> SmallVector<Value> {
            return {start,
                    compact(threads.lanes, own, groups.listing.indices, start)};
          },
          {b.i32(Record::kInPlace), own.length});
    };
    ValueRange found = b.choose(isListed, list, {start, b.i32(0)});
    lists.emplace_back(found[0], found[1]);
    start = b.add(start, slots);
  }
  b.when(
      b.bitAnd(b.equal(threads.lanes.own, 0), b.less(inChunk, groups.perChunk)),
      [&] {
        groups.writeRecord(reader, number,
                           {group.request, group.kvHead, query.firstQuery,
                            b.zeroExtend(isListed, b.getI32Type())},
                           lists);
      });
}

void launchCompact(Plan &plan, const Reader &reader, const Groups &groups) {
  Emitter &host = plan.getEmitter();
  Value blocks = host.ceilDiv(host.mul(groups.perChunk, groups.size),
                              plan.getTarget().asGpu() ? kWarps : 1);
  plan.launch("compact", nullptr, host.toIndex(blocks), [&](Kernel &kernel) {
    emitCompact(Reader(kernel, reader), groups.passTo(kernel),
                plan.getTarget());
  });
}

} // namespace mlac
