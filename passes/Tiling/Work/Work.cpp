#include "passes/Tiling/Work/Work.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "passes/Support/Tiles.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// Larger teams would leave more processors over.
constexpr int64_t kMaxTeamBlocks = 8;
/// A team's blocks drift apart if their tiles differ in cost.
constexpr int64_t kMaxUnevenTeamBlocks = 4;
constexpr int kSlopeBits = 8;
/// The most persistent blocks to a processor under stream-K, where each block
/// adds to the workspace.
constexpr int64_t kMaxBalancedResident = 2;
/// With this many units to a team, there is little left to balance.
constexpr int64_t kAmpleUnits = 16;
/// What starting and ending an item costs, and what merging split rows does, in
/// the time of as many keys.
constexpr int64_t kItemTokens = 128, kMergeTokens = 256;
/// In steps, which must all be countable.
constexpr int64_t kMaxOverhead = 3;
/// Units are few only with this many teams to each.
constexpr int64_t kManyParts = 8;

Units::Units(const Workload &work)
    : Workload(work),
      tokensPerIteration(schedule.getTokens() *
                         std::max<int64_t>(schedule.getUnroll().size(), 1)) {
  int64_t cluster = schedule.getClusterSize();
  int64_t clusterRows = schedule.getHeads() * cluster;
  Value tiles =
      fitsOneCluster ? b.i32(1) : b.max(b.ceilDiv(typicalRows, clusterRows), 1);
  bool rises = rowsPerKey && !fitsOneCluster;
  Value most = b.i32(kMaxTeamBlocks / cluster);
  if (rises)
    most = b.select(b.less(most, tiles),
                    b.i32(std::max<int64_t>(kMaxUnevenTeamBlocks / cluster, 1)),
                    most);
  perSequence = b.ceilDiv(tiles, most);
  teamSize = b.ceilDiv(tiles, perSequence);
  rows = b.mul(teamSize, clusterRows);
  sharesPerSequence = b.mul(perSequence, teamSize);
  bound = b.mul(sequences, b.add(perSequence, !haveEqualRows));
  if (rises)
    slope = b.div(b.div(b.mul(rows, 1 << kSlopeBits), b.max(rowsPerKey, 1)),
                  tokensPerIteration);
}

Units::Units(Kernel &kernel, const Units &ofPlan, Value sequences,
             Value maxLength, Value unpaddedRequests,
             std::function<Size(Value)> measure)
    : Workload{kernel.b,
               ofPlan.schedule,
               sequences,
               /*typicalRows=*/nullptr,
               maxLength,
               ofPlan.haveEqualRows,
               ofPlan.haveEqualLengths,
               ofPlan.fitsOneCluster,
               ofPlan.maySplit,
               ofPlan.mustBalance,
               ofPlan.isMerged,
               ofPlan.isSorted,
               /*rowsPerKey=*/nullptr,
               ofPlan.partLength,
               unpaddedRequests,
               std::move(measure)},
      tokensPerIteration(ofPlan.tokensPerIteration) {
  for (Value Units::*size :
       {&Units::teamSize, &Units::rows, &Units::perSequence,
        &Units::sharesPerSequence, &Units::bound, &Units::slope})
    this->*size = kernel.receive(ofPlan.*size);
}

Value Units::countIn(Value sequenceRows) const {
  return haveEqualRows ? perSequence : b.max(b.ceilDiv(sequenceRows, rows), 1);
}

/// Whether stream-K over `teams` would end sooner than taking whole units in
/// turn.
static Value isWorthBalancing(const Units &units, Value teams) {
  Emitter &b = units.b;
  Value count = b.toIndex(units.bound);
  teams = b.toIndex(teams);
  Value length = b.toIndex(units.maxLength);
  // How long the processors of the last round would idle, on average.
  Value idle = length;
  if (units.haveEqualLengths)
    idle = b.div(b.mul(b.sub(b.mul(b.ceilDiv(count, teams), teams), count),
                       b.add(length, kItemTokens)),
                 teams);
  return b.bitAnd(b.less(count, b.mul(teams, kAmpleUnits)),
                  b.less(b.index(kItemTokens + kMergeTokens), idle));
}

Value countTeams(const Units &units, int64_t resident) {
  Emitter &b = units.b;
  Value blocks = b.mul(b.toI32(ProcessorsOp::create(b)), resident);
  return b.max(
      b.div(blocks, b.mul(units.teamSize, units.schedule.getClusterSize())), 1);
}

Grid::Grid(const Units &units) {
  Emitter &b = units.b;
  std::optional<int64_t> resident = units.schedule.getResident();
  Value balanced =
      countTeams(units, std::min(resident.value_or(1), kMaxBalancedResident));
  if (std::optional<int64_t> splits = units.schedule.getSplits())
    balanced =
        b.min(balanced, b.mul(b.min(b.max(units.bound, 1), balanced), *splits));
  isStreamK = units.isSorted ? b.constant(b.getI1Type(), units.maySplit)
              : units.maySplit && !units.mustBalance
                  ? isWorthBalancing(units, balanced)
                  : b.constant(b.getI1Type(), units.mustBalance);
  teams = b.select(isStreamK, balanced,
                   resident ? b.min(units.bound, countTeams(units, *resident))
                            : units.bound);
  hasFewUnits =
      units.isSorted
          ? b.constant(b.getI1Type(), 0)
          : b.atLeast(b.min(b.div(teams, kManyParts), kFewUnits), units.bound);
  // With few units, it matters more that the teams' ranges divide them evenly.
  overhead = b.min(
      b.div(b.mul(units.bound, 2), balanced),
      // An item of scores finds its queries' ranges, and its tiles are quick.
      units.maySplit && !units.isMerged
          ? kMaxOverhead
          : std::min<int64_t>(
                llvm::divideCeil(kItemTokens, units.tokensPerIteration),
                kMaxOverhead));
}

Grid::Grid(Kernel &kernel, const Grid &ofPlan)
    : isStreamK(kernel.receive(ofPlan.isStreamK)),
      hasFewUnits(kernel.receive(ofPlan.hasFewUnits)),
      teams(kernel.receive(ofPlan.teams)),
      overhead(kernel.receive(ofPlan.overhead)) {}

namespace {

/// Where a team's range of keys begins or ends.
struct Boundary {
  /// The unit that it is in, and how many of that unit's steps come before it.
  Value unit, steps;
  /// The unit's sequence, and the units before that.
  Value sequence, unitsBefore;
  /// The cost before the unit's first step, and up to its end.
  Value firstStep, end;
};

/// What the units of one sequence cost.
struct Costs {
  /// Of the units before `unit`.
  Value sumBefore(Emitter &b, Value unit) const {
    Value sum = b.mul(unit, first);
    if (!slope)
      return sum;
    Value pairs = b.mul(b.toI64(unit), b.toI64(b.sub(unit, 1)));
    return b.add(
        sum, b.toI32(b.shift(b.mul(pairs, b.toI64(slope)), -kSlopeBits - 1)));
  }

  /// Their number, the first one's cost, and any slope as `Units` has it.
  Value count, first, slope;
};

/// Finds a team's stream-K range. Costs are counted in steps, each some
/// iterations of the loop over keys.
class StreamKPartition {
public:
  StreamKPartition(const Units &units, const Grid &grid, Value team);

  /// Of the team's range.
  Boundary start, end;
  /// The sequences before all ranges, which teams take whole and in turn.
  Value inTurn;

  /// Writes the team's rows of the table of split units, if this block
  /// `isWriter`.
  void recordSplits(const Grid &grid, Value team, Value isWriter, Value splits);
  Value countTokens(Value steps) {
    return b.mul(arith::ShLIOp::create(b, steps, grain),
                 units.tokensPerIteration);
  }

private:
  /// The team whose range has the step at `cost`.
  Value findTeam(Value cost) { return b.div(cost, quota); }
  Costs measure(Value number);
  /// The unit that has the step at `cost`.
  Value findUnit(const Costs &costs, Value cost);
  Value chooseQuota(Value total);
  Boundary describe(Value target, const SearchResult &sequence);

  const Units &units;
  Emitter &b;
  /// A step is 2^grain iterations.
  Value grain, overhead, teams, quota;
};

} // namespace

/// Enough that the cost of all units fits an i32.
static Value chooseGrain(const Units &units) {
  constexpr int64_t kCostBits = 29;
  Emitter &b = units.b;
  Value trips = b.ceilDiv(units.maxLength, units.tokensPerIteration);
  Value most = b.mul(b.toI64(trips), b.toI64(units.bound));
  Value excess = b.toI32(b.shift(most, -kCostBits - 1));
  return b.add(
      b.sub(b.i32(32), math::CountLeadingZerosOp::create(b, excess)),
      b.zeroExtend(b.atLeast(most, int64_t(1) << kCostBits), b.getI32Type()));
}

StreamKPartition::StreamKPartition(const Units &units, const Grid &grid,
                                   Value team)
    : units(units), b(units.b), grain(chooseGrain(units)),
      overhead(grid.overhead), teams(grid.teams) {
  // The last full round is left to stream-K too, so that no unit has many
  // parts.
  inTurn = units.isSorted && units.maySplit
               ? b.mul(b.max(b.sub(b.div(units.sequences, teams), 1), 0), teams)
               : b.i32(0);
  Value sequences = b.select(grid.isStreamK, b.sub(units.sequences, inTurn), 0);
  auto getTargets = [&](Value total) -> SmallVector<Value> {
    quota = chooseQuota(total);
    Value first = b.mul(team, quota);
    return {b.min(first, total), b.min(b.add(first, quota), total)};
  };
  std::array boundaries{&start, &end};
  if (units.haveEqualLengths && units.haveEqualRows) {
    Value cost = measure(b.i32(0)).sumBefore(b, units.perSequence);
    for (auto [boundary, target] :
         llvm::zip(boundaries, getTargets(b.mul(sequences, cost)))) {
      Value index = b.div(target, cost);
      *boundary = describe(target, {index, cost, {b.mul(index, cost)}});
    }
    return;
  }
  auto measureAll = [&](Value sequence) {
    Costs costs = measure(b.add(sequence, inTurn));
    SmallVector<Value> values{costs.sumBefore(b, costs.count)};
    if (!units.haveEqualRows)
      values.push_back(costs.count);
    return values;
  };
  auto op = SeekOp::create(b, sequences, measureAll, getTargets);
  for (auto [number, target] : llvm::enumerate(getTargets(op.getTotal())))
    *boundaries[number] = describe(target, op.getSearchResult(number));
}

Value StreamKPartition::chooseQuota(Value total) {
  // So that no team's range lies wholly within one item's overhead.
  Value even = b.max(b.ceilDiv(total, teams), b.add(overhead, 1));
  if (!units.isMerged || units.isSorted || units.haveEqualLengths ||
      !units.haveEqualRows)
    return even;
  // If the lengths look equal after all, a little idling can spare the merge.
  Value count = b.max(units.bound, 1), mean = b.max(b.div(total, count), 1);
  Value whole = b.mul(b.ceilDiv(even, mean), mean);
  Value isCheap =
      b.less(b.sub(whole, even),
             llvm::divideCeil(kMergeTokens, units.tokensPerIteration));
  return b.select(b.bitAnd(isCheap, b.equal(b.mul(mean, count), total)), whole,
                  even);
}

Costs StreamKPartition::measure(Value number) {
  auto [length, rows] = units.measure(number);
  Value lastTrip = b.div(b.max(b.sub(length, 1), 0), units.tokensPerIteration);
  Value steps = b.add(arith::ShRUIOp::create(b, lastTrip, grain), 1);
  Costs costs{units.countIn(rows), b.add(steps, overhead)};
  if (!units.slope)
    return costs;
  // Even the first unit has a step.
  Value later = b.sub(costs.count, 1);
  Value rise = b.min(b.sub(steps, 1), INT32_MAX >> kSlopeBits);
  costs.slope = b.min(arith::ShRUIOp::create(b, units.slope, grain),
                      b.div(b.shift(rise, kSlopeBits), b.max(later, 1)));
  costs.first =
      b.sub(costs.first, b.shift(b.mul(costs.slope, later), -kSlopeBits));
  return costs;
}

Value StreamKPartition::findUnit(const Costs &costs, Value cost) {
  if (units.haveEqualRows && units.fitsOneCluster)
    return b.i32(0);
  if (!costs.slope)
    return b.div(cost, costs.first);
  return b
      .loopWhile(
          {b.i32(0), costs.count},
          [&](Emitter::State range) {
            return b.less(b.add(range[0], 1), range[1]);
          },
          [&](Emitter::State range) {
            Value middle = b.shift(b.add(range[0], range[1]), -1);
            Value isReached = b.atLeast(cost, costs.sumBefore(b, middle));
            range[0] = b.select(isReached, middle, range[0]);
            range[1] = b.select(isReached, range[1], middle);
          })
      .front();
}

Boundary StreamKPartition::describe(Value target,
                                    const SearchResult &sequence) {
  Value number = b.add(sequence.index, inTurn);
  Boundary found{.sequence = number,
                 .unitsBefore = units.haveEqualRows
                                    ? b.mul(number, units.perSequence)
                                    : sequence.sums.back()};
  Costs costs = units.haveEqualRows && !units.slope
                    ? Costs{units.perSequence,
                            b.max(b.div(sequence.own, units.perSequence), 1)}
                    : measure(number);
  Value before = sequence.sums.front();
  Value inSequence = findUnit(costs, b.sub(target, before));
  found.unit = b.add(found.unitsBefore, inSequence);
  found.firstStep =
      b.add(b.add(before, costs.sumBefore(b, inSequence)), overhead);
  found.end = b.add(before, costs.sumBefore(b, b.add(inSequence, 1)));
  found.steps =
      units.maySplit ? b.max(b.sub(target, found.firstStep), 0) : b.i32(0);
  return found;
}

void writeSplit(Emitter &b, Value splits, Value row, Value isWriter,
                const std::array<Value, kSplitFields> &fields) {
  Value values = emitVector(b, kSplitFields, [&](Value index) {
    Value value = b.i32(0);
    for (auto [number, field] : llvm::enumerate(fields))
      if (field)
        value = b.select(b.equal(index, number), field, value);
    return value;
  });
  Value columns = emitVector(b, kSplitFields, [&](Value index) {
    return b.select(isWriter, index, -1);
  });
  Rows{{b.toIndex(row), b.index(0)}, columns, nullptr, 1}.scatter(b, values,
                                                                  splits);
}

void StreamKPartition::recordSplits(const Grid &grid, Value team,
                                    Value isWriter, Value splits) {
  Value first = findTeam(start.firstStep), last = findTeam(b.sub(start.end, 1));
  Value isSecond =
      b.bitAnd(b.less(b.i32(0), start.steps), b.equal(b.add(first, 1), team));
  writeSplit(
      b, splits, b.select(grid.hasFewUnits, start.unit, team),
      b.bitAnd(isWriter, b.bitOr(isSecond, b.equal(grid.hasFewUnits, 0))),
      {b.select(isSecond, b.add(b.sub(last, first), 1), 0), first,
       start.sequence, b.mul(b.sub(start.unit, start.unitsBefore), units.rows),
       units.measure(start.sequence).rows, units.unpaddedRequests});

  // The last team also clears the rows of units that the host allowed for, but
  // the call does not have.
  Value firstWhole = b.add(start.unit, b.min(start.steps, 1));
  Value endWhole =
      b.select(b.equal(b.add(team, 1), teams), units.bound, end.unit);
  Value whole = emitVector(b, kFewUnits, [&](Value unit) {
    Value isOwn = b.bitAnd(b.atLeast(unit, firstWhole), b.less(unit, endWhole));
    return b.select(b.bitAnd(isOwn, b.bitAnd(isWriter, grid.hasFewUnits)), unit,
                    -1);
  });
  Value zeros = emitVector(b, kFewUnits, [&](Value) { return b.i32(0); });
  Rows{{b.index(0), b.index(Parts)}, whole, nullptr, 0}.scatter(b, zeros,
                                                                splits);
}

/// Whether `value` is `sequence`, is from outside `loop`, or is computed from
/// such values without memory. Adds the ops that do so to `slice`.
static bool isOfSequence(Value value, scf::ForOp loop, Value sequence,
                         SetVector<Operation *> &slice) {
  if (value == sequence || loop.isDefinedOutsideOfLoop(value))
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || !isa<arith::ArithDialect>(op->getDialect()) ||
      !llvm::all_of(op->getOperands(), [&](Value operand) {
        return isOfSequence(operand, loop, sequence, slice);
      }))
    return false;
  slice.insert(op);
  return true;
}

/// An item starts by loading its sequence's record, which would wait behind the
/// last item's gathers. So each iteration of `loop` makes the next one's loads.
static void loadAhead(Emitter &b, scf::ForOp loop, Value sequence,
                      function_ref<Value(Value counter)> findSequence) {
  SetVector<Operation *> slice;
  SmallVector<LoadOp> loads;
  for (LoadOp load : loop.getBody()->getOps<LoadOp>())
    if (loop.isDefinedOutsideOfLoop(load.getTensor()) &&
        llvm::all_of(load.getIndices(), [&](Value index) {
          return isOfSequence(index, loop, sequence, slice);
        })) {
      slice.insert(load);
      loads.push_back(load);
    }
  auto loadFor = [&](Value counter) {
    IRMapping copies;
    copies.map(sequence, findSequence(counter));
    for (Operation *op : slice)
      b.clone(*op, copies);
    return llvm::map_to_vector(
        loads, [&](LoadOp load) { return copies.lookup(load.getResult()); });
  };
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(loop);
  SmallVector<Value> first = loadFor(loop.getLowerBound());
  b.setInsertionPointToStart(loop.getBody());
  SmallVector<Value> next =
      loadFor(b.add(loop.getInductionVar(), loop.getStep()));
  IRRewriter rewriter(b);
  (void)loop.replaceWithAdditionalYields(
      rewriter, first, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument> carried) {
        for (auto [load, own] : llvm::zip(loads, carried))
          load.replaceAllUsesWith(own);
        return next;
      });
}

/// Emits the persistent loop. The roles' registers are scarce, so it needs few
/// values from outside: it counts *shares*, one for each unit and cluster of a
/// team.
void emitItems(const Units &units, const Grid &grid, Value splits,
               function_ref<void(const Item &)> emitItem) {
  Emitter &b = units.b;
  Value block = BlockIdOp::create(b), isStreamK = grid.isStreamK;
  Value team = b.div(block, units.teamSize);
  Value member = b.rem(block, units.teamSize);
  int64_t cluster = units.schedule.getClusterSize();
  int64_t heads = units.schedule.getHeads();
  Value rank = cluster > 1 ? BlockRankOp::create(b) : b.i32(0);
  auto countShares = [&](Value count) { return b.mul(count, units.teamSize); };

  // Without balancing, both boundaries are at step 0 of unit 0.
  StreamKPartition balancer(units, grid, team);
  const Boundary &start = balancer.start, &end = balancer.end;
  Value lower =
      b.select(isStreamK, b.add(countShares(start.unit), member), block);
  Value count =
      units.isSorted ? b.mul(units.sequences, units.perSequence) : units.bound;
  Value upper = countShares(
      b.select(isStreamK, b.add(end.unit, b.min(end.steps, 1)), count));
  Value rounds = b.div(b.mul(balancer.inTurn, units.perSequence), grid.teams);
  bool hasRounds = units.isSorted && units.maySplit;
  Value step = b.select(isStreamK, units.teamSize, BlockCountOp::create(b));
  Value lastEnd = b.select(b.less(b.i32(0), end.steps),
                           balancer.countTokens(end.steps), INT32_MAX);
  // The item's first entry. Where sequences differ in their units, also its
  // sequence, and the shares before that.
  SmallVector<Value> place{balancer.countTokens(start.steps)};
  if (!units.haveEqualRows)
    place.append({start.sequence, countShares(start.unitsBefore)});
  if (units.isMerged)
    emitEffectStage(b, "statistics.splits", [&] {
      balancer.recordSplits(
          grid, team, b.bitAnd(b.equal(b.add(member, rank), 0), isStreamK),
          splits);
    });

  // The loop counts on past the end of the range, once for each round. Every
  // other round runs backwards from the next one's start, or team 0 would
  // always get the longest.
  auto findShare = [&](Value counter) {
    if (!hasRounds)
      return counter;
    Value round = b.div(b.max(b.sub(counter, upper), 0), units.teamSize);
    Value isBackwards = b.rem(round, 2);
    Value place = arith::XOrIOp::create(b, team, b.sub(b.i32(0), isBackwards));
    Value unit = b.add(b.mul(b.add(round, isBackwards), grid.teams), place);
    return b.select(b.less(counter, upper), counter,
                    b.add(countShares(unit), member));
  };
  Value sequence;
  auto emitBody = [&](OpBuilder &, Location, Value share, ValueRange kept) {
    bool isKept = kept.size() > 1;
    Value next = b.add(share, units.teamSize),
          endsRange = b.atLeast(next, upper);
    if (hasRounds)
      endsRange = b.bitAnd(endsRange, b.less(share, upper));
    share = findShare(share);
    Value mirror = b.i32(0);
    if (units.slope)
      mirror = b.mul(b.rem(b.div(share, units.teamSize), 2),
                     b.sub(b.sub(units.teamSize, 1), b.mul(member, 2)));
    Value number = isKept ? kept[1] : b.div(share, units.sharesPerSequence);
    Value before = isKept ? kept[2] : b.mul(number, units.sharesPerSequence);
    Value clusterRow =
        b.mul(b.add(b.sub(share, before), mirror), cluster * heads);
    Item item{.sequence = number,
              .firstRow = b.add(clusterRow, b.mul(rank, heads)),
              .lastRow = b.add(clusterRow, cluster * heads - 1),
              .begin = units.maySplit ? kept[0] : b.i32(0),
              .end = b.i32(INT32_MAX),
              .isWhole = b.constant(b.getI1Type(), 1),
              .partialRow = b.i32(0)};
    if (units.maySplit) {
      item.end = b.select(endsRange, lastEnd, INT32_MAX);
      Value begins = b.equal(item.begin, 0);
      item.isWhole = b.bitAnd(begins, b.equal(item.end, INT32_MAX));
      Value slot = b.select(begins, b.mul(grid.teams, units.teamSize), 0);
      item.partialRow =
          b.mul(b.add(b.mul(b.add(b.add(block, mirror), slot), cluster), rank),
                heads);
    }
    emitItem(item);
    sequence = number;
    SmallVector<Value> carried{b.i32(0)};
    if (isKept) {
      Value after =
          b.add(before, countShares(units.countIn(units.measure(number).rows)));
      Value isLast = b.atLeast(next, after);
      carried.append({b.select(isLast, b.add(number, 1), number),
                      b.select(isLast, after, before)});
    }
    scf::YieldOp::create(b, carried);
  };
  auto loop = scf::ForOp::create(
      b, lower, hasRounds ? b.add(upper, countShares(rounds)) : upper, step,
      place, emitBody);
  if (units.isSorted)
    loadAhead(b, loop, sequence, [&](Value counter) {
      return b.div(findShare(counter), units.sharesPerSequence);
    });
}

} // namespace mlac
