// A warp copies one query's valid indices to its list, in their order.

#include "lib/Target/GpuTarget.h"
#include "passes/Tiling/Lists/ListKernels.h"
#include "passes/Tiling/Threads.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

constexpr int64_t kWarps = 4;

/// Returns the list's length.
static Value compact(const Lanes &warp, const Sequence &query, size_t part,
                     Value slots, Value list, Value start) {
  // One scan counts four loads' valid indices, each in a byte.
  constexpr int kScans = 2, kPerScan = 4;
  Emitter &b = warp.b;
  auto copySome = [&](Value first, Emitter::State length) {
    auto loaded = llvm::map_to_vector(llvm::seq(kScans * kPerScan), [&](int n) {
      return loadValidIndex(query, part,
                            b.add(b.add(first, warp.own), n * warp.count));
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
  return b.loop(b.i32(0), slots, warp.count * kScans * kPerScan, b.i32(0),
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
  Value writes =
      b.bitAnd(b.equal(threads.lanes.own, 0), b.less(inChunk, groups.perChunk));

  Sequence query = group.getQuery(reader, member);
  Value start = b.mul(number, groups.allSlots);
  for (auto [part, slots] : llvm::enumerate(groups.slots)) {
    Value length =
        compact(threads.lanes, query, part, b.select(isListed, slots, 0),
                groups.listing.indices, start);
    b.when(writes, [&] { groups.writeList(b, number, part, start, length); });
    start = b.add(start, slots);
  }
  b.when(writes, [&] {
    groups.writeRecord(b, number,
                       {group.request, group.kvHead, query.firstQuery,
                        b.zeroExtend(isListed, b.getI32Type())});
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
