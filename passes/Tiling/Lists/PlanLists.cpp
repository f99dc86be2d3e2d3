#include "passes/Tiling/Lists/PlanLists.h"

#include "passes/Prepare/Presets.h"
#include "passes/Tiling/Lists/ListKernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// The most indices that a chunk's lists hold: 60 MiB with their members.
constexpr int64_t kChunkIndices = 10 << 20;
/// With more slots to a query, a chunk would not fill the chip.
constexpr int64_t kMaxSlots = 1 << 16;
/// Fewer queries to a request are a decode's, whose selections differ.
constexpr int64_t kLeastQueries = 8;
/// The keys for each processor that are worth the launches that build lists.
constexpr int64_t kLongKeys = 4096;

/// Fewer will do if most indices must be invalid. If queries can share nothing
/// and every index may be valid, the launches may gain nothing, so they must be
/// a small part of the call.
static Value countLongKeys(const Reader &reader, Value length, Value size,
                           int64_t tileRows) {
  Emitter &b = reader.b;
  Value capacity = b.index(0);
  for (const Extent &extent : reader.extents)
    capacity = b.add(capacity, b.toIndex(extent.capacity));
  Value tiles = b.toIndex(b.max(b.ceilDiv(reader.group, tileRows), 1));
  Value isLikely = b.bitOr(b.less(b.i32(1), size), b.atLeast(length, capacity));
  return b.select(b.atLeast(b.div(length, 2), capacity), b.index(kLongKeys / 4),
                  b.select(isLikely, b.index(kLongKeys),
                           b.div(b.index(4 * kLongKeys), tiles)));
}

static Value isLongCall(const Reader &reader, Value allSlots, Value size,
                        int64_t tileRows) {
  Emitter &b = reader.b;
  Value length = b.toIndex(getMaxLength(reader, /*tokens=*/1));
  Value least = b.mul(ProcessorsOp::create(b),
                      countLongKeys(reader, length, size, tileRows));
  Value queries = reader.isRagged() ? b.div(reader.queries, reader.requests)
                                    : reader.queries;
  return b.bitAnd(
      b.bitAnd(b.atLeast(queries, kLeastQueries),
               b.less(b.i32(0), reader.group)),
      b.bitAnd(b.less(least, b.mul(b.toIndex(reader.countSequences()), length)),
               b.atLeast(b.index(kMaxSlots), allSlots)));
}

ListPlan::ListPlan(Plan &plan, const Reader &reader, ScheduleAttr schedule)
    : plan(plan), reader(reader), b(reader.b), schedule(schedule) {
  Value allSlots = b.index(0);
  for (mla::GatherKVOp view : reader.views) {
    groups.slots.push_back(reader.getSize(view.getSlotAxis()));
    allSlots = b.add(allSlots, b.toIndex(groups.slots.back()));
  }
  groups.allSlots = b.toI32(b.min(allSlots, kMaxSlots));
  groups.size = chooseGroupSize();
  longCall = isLongCall(reader, allSlots, groups.size, schedule.getHeads());
  groups.perRequest = b.ceilDiv(reader.queries, groups.size);
  groups.perHead =
      reader.isRagged()
          ? b.add(b.div(reader.queries, groups.size), reader.requests)
          : b.mul(groups.perRequest, reader.requests);

  Value count = b.select(
      longCall, b.mul(b.toIndex(groups.perHead), b.toIndex(reader.kvHeads)), 0);
  Value queries = b.min(b.div(b.i32(kChunkIndices), b.max(groups.allSlots, 1)),
                        getMaxSorted(plan.getTarget()));
  chunks = b.ceilDiv(count, b.toIndex(b.div(queries, groups.size)));
  groups.perChunk = b.toI32(b.ceilDiv(count, b.max(chunks, 1)));
  addWorkspace();
}

Value ListPlan::chooseGroupSize() {
  int64_t rows = schedule.getHeads() * schedule.getClusterSize();
  if (2 * int64_t(reader.op.getTypicalHeads().value_or(0)) > rows)
    return b.i32(1);
  Value size = b.div(b.i32(rows), b.max(reader.group, 1));
  if (matchPattern(b.atLeast(size, 2), m_Zero()))
    return b.i32(1);
  size = b.min(size, schedule.getQueries().value_or(kMaxGroupedQueries));
  for (Value slots : groups.slots)
    size = b.min(size, countUnitable(reader, slots, plan.getTarget()));
  return b.max(size, 1);
}

void ListPlan::addWorkspace() {
  Type i32 = b.getI32Type();
  Value records = b.toIndex(countRecords(/*isGrouped=*/false));
  Value fields = b.index(Record::countFields(reader.views.size()));
  Value indices = b.mul(records, b.toIndex(groups.allSlots));
  groups.unsorted = plan.addWorkspace({records, fields}, i32);
  groups.keys = plan.addWorkspace(records, i32);
  groups.listing = {
      .records = plan.addWorkspace(
          {b.select(longCall, b.add(records, 1), 0), fields}, i32),
      .indices = plan.addWorkspace(indices, i32),
      .members = plan.addWorkspace(
          b.select(b.less(b.i32(1), groups.size), indices, 0), b.getI16Type()),
      .areApart =
          plan.addWorkspace(b.toIndex(countRecords(/*isGrouped=*/true)), i32)};
}

Value ListPlan::countRecords(bool isGrouped) const {
  return isGrouped ? b.select(b.less(b.i32(1), groups.size), groups.perChunk, 0)
                   : b.mul(groups.perChunk, groups.size);
}

Reader ListPlan::getReader(bool isGrouped) const {
  Reader listed = reader;
  listed.listing = groups.listing;
  listed.listing->isGrouped = isGrouped;
  listed.listed = countRecords(isGrouped);
  return listed;
}

void ListPlan::launch(function_ref<void()> launchGrouped,
                      function_ref<void()> launchListed) {
  // Apart, a key costs more as its query's heads come to fill a tile.
  int64_t least = *schedule.getMaxUnion();
  Value percent =
      b.add(b.div(b.mul(b.min(reader.group, schedule.getHeads()), 100 - least),
                  schedule.getHeads() * schedule.getClusterSize()),
            least);
  b.loop(b.index(0), chunks, 1, {}, [&](Value chunk, Emitter::State) {
    groups.chunk = chunk;
    launchUnite(plan, reader, groups, percent);
    launchSort(plan, reader, groups, countRecords(/*isGrouped=*/true));
    launchGrouped();
    launchCompact(plan, reader, groups);
    launchSort(plan, reader, groups, countRecords(/*isGrouped=*/false));
    launchListed();
  });
}

} // namespace mlac
