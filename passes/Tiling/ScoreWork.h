// How index scores are divided among blocks; see Work/Work.h. Each unit of
// queries has a range of keys of its own, so counts as a sequence. Scores are
// not summed over keys, so dividing a unit's keys needs no merge.

#ifndef MLAC_PASSES_TILING_SCOREWORK_H
#define MLAC_PASSES_TILING_SCOREWORK_H

#include "passes/Tiling/ScoreRanges.h"
#include "passes/Tiling/Work/Workload.h"

namespace mlac {

/// Consecutive queries of one request and one KV head.
struct ScoreUnit {
  Sequence sequence;
  /// The first query, and those from there on that are in the chunk.
  mlir::Value origin;
  Range queries;
  /// From the first of those queries' start to the last one's end. It is only
  /// for balancing, so the others may reach beyond it.
  Range keys;
};

/// All numbers are i32.
class ScoreWork {
public:
  /// In a plan; then in a kernel.
  ScoreWork(const Scores &scores, tile::ScheduleAttr schedule);
  ScoreWork(Kernel &kernel, const Scores &scores, const ScoreWork &ofPlan);

  Workload describe() const;
  ScoreUnit findUnit(mlir::Value number) const;

  const Scores &scores;
  tile::ScheduleAttr schedule;
  /// The tile's rows to a query, and its queries.
  mlir::Value rowsPerQuery, tileQueries;

private:
  /// The number of a request's first unit.
  mlir::Value getFirstUnit(mlir::Value request) const;
  mlir::Value getUnitOfQuery(mlir::Value number) const;

  const Reader &reader;
  Emitter &b;
  mlir::Value teamSize, unitQueries;
  /// The units of a request, if all have as many.
  mlir::Value perRequest;
  /// The chunk's first unit, and their number; in a plan, at least that.
  mlir::Value firstUnit, units;
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_SCOREWORK_H
