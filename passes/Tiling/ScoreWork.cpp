#include "passes/Tiling/ScoreWork.h"

#include "passes/Tiling/Keys.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// Enough blocks read each key together that memory keeps up, even with keys
/// that L2 cannot hold.
constexpr int64_t kTeamTiles = 4;

ScoreWork::ScoreWork(const Scores &scores, ScheduleAttr schedule)
    : scores(scores), schedule(schedule), reader(scores.reader), b(reader.b) {
  rowsPerQuery = scores.output.isByHead ? reader.group
                                        : b.i32(schedule.getHeadsPerQuery());
  // Each query has candidates of its own.
  tileQueries = reader.isIndexed
                    ? b.i32(1)
                    : b.max(b.div(b.i32(schedule.getHeads()), rowsPerQuery), 1);
  Value typical = b.min(reader.countTypicalQueries(), scores.chunk.size);
  teamSize = b.min(b.max(b.ceilDiv(typical, tileQueries), 1), kTeamTiles);
  unitQueries = b.mul(tileQueries, teamSize);
  perRequest = b.ceilDiv(reader.queries, unitQueries);
  firstUnit = b.i32(0);
  units = reader.isRagged()
              ? b.add(b.div(reader.queries, unitQueries), reader.requests)
              : b.mul(perRequest, reader.requests);
}

ScoreWork::ScoreWork(Kernel &kernel, const Scores &scores,
                     const ScoreWork &ofPlan)
    : ScoreWork(scores, ofPlan.schedule) {
  for (Value ScoreWork::*size :
       {&ScoreWork::tileQueries, &ScoreWork::teamSize, &ScoreWork::unitQueries,
        &ScoreWork::perRequest, &ScoreWork::units})
    this->*size = kernel.receive(ofPlan.*size);
  if (!scores.chunk.number)
    return;
  auto [first, end] = scores.getChunk();
  firstUnit = getUnitOfQuery(first);
  Value last = b.min(getUnitOfQuery(b.sub(end, 1)), b.sub(units, 1));
  units = b.max(b.add(b.sub(last, firstUnit), 1), 0);
}

/// Ragged requests get a spare unit each, so that finding a request's first
/// unit needs no prefix sum.
Value ScoreWork::getFirstUnit(Value request) const {
  if (!reader.isRagged())
    return b.mul(request, perRequest);
  return b.add(b.div(reader.getQueryRange(request).first, unitQueries),
               request);
}

Value ScoreWork::getUnitOfQuery(Value number) const {
  Sequence sequence = Sequence::ofQuery(reader, number);
  Value earlier = b.max(b.sub(sequence.firstQuery, sequence.begin), 0);
  return b.add(getFirstUnit(sequence.request), b.div(earlier, unitQueries));
}

ScoreUnit ScoreWork::findUnit(Value number) const {
  Value unit = b.add(b.div(number, reader.kvHeads), firstUnit);
  Value request = reader.isRagged()
                      ? reader.findLastRequest([&](Value candidate) {
                          return b.atLeast(unit, getFirstUnit(candidate));
                        })
                      : b.div(unit, perRequest);
  Value kvHead = b.rem(number, reader.kvHeads);
  Value earlier = b.mul(b.sub(unit, getFirstUnit(request)), unitQueries);
  Sequence sequence =
      reader.isIndexed
          ? Sequence(reader, request, kvHead,
                     b.add(reader.getQueryRange(request).first, earlier))
          : Sequence(reader, b.add(b.mul(request, reader.kvHeads), kvHead));
  Value origin = b.add(sequence.begin, earlier);
  Range queries{b.max(origin, sequence.begin),
                b.min(b.add(origin, unitQueries), sequence.end)};
  if (scores.chunk.number) {
    auto [first, end] = scores.getChunk();
    Value before = scores.getNumber(sequence.request, b.i32(0));
    queries = {b.max(queries.start, b.sub(first, before)),
               b.min(queries.end, b.sub(end, before))};
  }
  Value hasQueries = b.less(queries.start, queries.end);
  queries.end = b.max(queries.end, queries.start);

  Value start =
      scores.startGroup(scores.getRange(sequence, queries.start).start);
  Value end = scores.getRange(sequence, b.sub(queries.end, 1)).end;
  return {sequence,
          origin,
          queries,
          {start, b.select(hasQueries, b.max(end, start), start)}};
}

Workload ScoreWork::describe() const {
  Value rows = b.mul(teamSize, schedule.getHeads());
  return {.b = b,
          .schedule = schedule,
          .sequences = b.mul(units, reader.kvHeads),
          .typicalRows = rows,
          .maxLength = getMaxLength(reader, schedule.getTokens()),
          .haveEqualRows = true,
          .maySplit = true,
          .mustBalance = true,
          .measure = [*this, rows](Value number) -> Workload::Size {
            Range keys = findUnit(number).keys;
            return {b.sub(keys.end, keys.start), rows};
          }};
}

} // namespace mlac
