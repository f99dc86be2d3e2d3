#include "passes/Tiling/Work/FixedParts.h"

#include "passes/Support/Tiles.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// The rows of partial results in a round, unless one unit has more.
constexpr int64_t kRoundRows = 1 << 15;

FixedParts::FixedParts(const Units &units) {
  Emitter &b = units.b;
  parts = b.max(b.ceilDiv(units.maxLength, *units.partLength), 1);
  Value most = b.max(b.div(b.div(b.i32(kRoundRows), units.rows), parts), 1);
  rounds = b.ceilDiv(units.bound, most);
  perRound = b.ceilDiv(units.bound, b.max(rounds, 1));
}

FixedParts::FixedParts(Kernel &kernel, const FixedParts &ofPlan)
    : parts(kernel.receive(ofPlan.parts)),
      perRound(kernel.receive(ofPlan.perRound)) {}

void FixedParts::emitItems(const Units &units, Value round, Value splits,
                           function_ref<void(const Item &)> emitItem) const {
  Emitter &b = units.b;
  int64_t cluster = units.schedule.getClusterSize();
  int64_t length = *units.partLength, heads = units.schedule.getHeads();
  Value rank = cluster > 1 ? BlockRankOp::create(b) : b.i32(0);
  Value first = b.min(b.mul(round, perRound), b.sub(units.bound, perRound));
  Value slots = b.mul(perRound, parts);
  auto emitShare = [&](Value share, Emitter::State) {
    Value team = b.div(share, units.teamSize);
    Value member = b.rem(share, units.teamSize);
    Value inRound = b.div(team, parts), part = b.rem(team, parts);
    Value unit = b.add(first, inRound), begins = b.equal(part, 0);
    Value sequence = b.div(unit, units.perSequence);
    Value unitRow = b.mul(b.rem(unit, units.perSequence), units.rows);
    Value clusterRow = b.add(unitRow, b.mul(member, cluster * heads));
    Value slot =
        b.add(share, b.select(begins, b.mul(slots, units.teamSize), 0));
    Value begin = b.mul(part, length);
    emitItem({.sequence = sequence,
              .firstRow = b.add(clusterRow, b.mul(rank, heads)),
              .lastRow = b.add(clusterRow, cluster * heads - 1),
              .begin = begin,
              .end = b.add(begin, length),
              .isWhole = b.constant(b.getI1Type(), 0),
              .partialRow = b.mul(b.add(b.mul(slot, cluster), rank), heads)});
    emitEffectStage(b, "statistics.splits", [&] {
      writeSplit(b, splits, inRound,
                 b.equal(b.bitOr(b.bitOr(part, member), rank), 0),
                 {parts, team, sequence, unitRow, units.measure(sequence).rows,
                  units.unpaddedRequests});
    });
  };
  b.loop(BlockIdOp::create(b), b.mul(slots, units.teamSize),
         BlockCountOp::create(b), {}, emitShare);
}

} // namespace mlac
