// The host's side of `mla.index_scores`.

#include "passes/Tiling/PlanScores.h"

#include "passes/Tiling/Factors.h"
#include "passes/Tiling/PlanReader.h"
#include "passes/Tiling/StoredRows.h"
#include "passes/Tiling/TileScores.h"
#include "passes/Tiling/TileTopK.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlac::tile;
using llvm::formatv;

namespace mlac {

/// Null if any other op reads the scores.
static mla::TopKOp getOnlyReader(mla::IndexScoresOp op) {
  auto top = op.getScores().hasOneUse()
                 ? dyn_cast<mla::TopKOp>(*op.getScores().user_begin())
                 : nullptr;
  return top && !top->use_empty() ? top : nullptr;
}

mla::TopKOp getChunkReader(mla::IndexScoresOp op) {
  mla::TopKOp top = getOnlyReader(op);
  auto isReady = [&](Value operand) {
    Operation *source = operand.getDefiningOp();
    return !source || mla::isScalarOp(source) || !op->isBeforeInBlock(source);
  };
  return top && llvm::all_of(top->getOperands(), isReady) ? top : nullptr;
}

/// A query's heads must fit one tile, of the variant that serves the most.
static void requireGroup(Plan &plan, const Reader &reader) {
  Emitter &host = plan.getEmitter();
  ScheduleAttr widest =
      cast<VariantAttr>(
          cast<ArrayAttr>(reader.op.getScheduleAttr()).getValue().back())
          .getSchedule();
  int64_t most = widest.getHeadsPerQuery();
  Value group = host.toIndex(reader.group);
  plan.require(
      host.bitAnd(host.atLeast(group, 1),
                  host.atLeast(host.index(most), group)),
      formatv("'{0}' has {{0} heads to a KV head, but must have 1 to {1}",
              plan.getName(reader.op.getQuery()), most),
      group);
}

/// As an index.
static Value countColumns(Plan &plan, const Reader &reader,
                          mla::IndexScoresOp op) {
  Emitter &host = plan.getEmitter();
  if (op.getColumns())
    return plan.getCount("columns", op.getColumns(), 0, kMaxCount);
  if (int64_t size = op.getScores().getType().getShape().back();
      ShapedType::isStatic(size))
    return host.index(size);
  return host.toIndex(
      host.ceilDiv(reader.extents.front().capacity, op.getBlockSize()));
}

static void launchScores(Plan &plan, const Scores &scores) {
  const Reader &reader = scores.reader;
  launchRanges(plan, scores);
  if (!scores.chunk.scores)
    return;
  Emitter &host = plan.getEmitter();
  Value queries = host.min(reader.countTypicalQueries(), scores.chunk.size);
  Value heads =
      scores.op.getBlock() ? host.mul(reader.group, queries) : reader.group;
  auto describe = [&](VariantAttr variant) {
    return ScoreWork(scores, variant.getSchedule()).describe();
  };
  Type element = getProductType(scores.op, plan.getTarget());
  for (const Variant &variant : findVariants(reader, heads, queries, describe))
    variant.launch(plan, [&](Kernel &kernel) {
      Reader ownReader(kernel, reader);
      Scores own = scores.passTo(kernel, ownReader);
      ScoreWork work(kernel, own,
                     ScoreWork(scores, variant.attr.getSchedule()));
      emitItems(Units(kernel, work.describe(), variant.units),
                Grid(kernel, variant.grid), /*splits=*/nullptr,
                [&](const Item &item) { emitScoresItem(work, item, element); });
    });
}

/// As many queries as fit the budget, in whole tiles if there is room for one.
static Value chooseChunkSize(Emitter &host, mla::IndexScoresOp op,
                             Value queries, Value groups, Value columns) {
  constexpr int64_t kWholeTiles = 32;
  Value fit = host.div(host.index(op.getBudget() / sizeof(float)),
                       host.max(host.mul(groups, columns), 1));
  Value whole = host.mul(host.div(fit, kWholeTiles), kWholeTiles);
  Value size = host.select(host.equal(whole, 0), host.max(fit, 1), whole);
  return host.select(host.atLeast(fit, queries), queries, size);
}

void planScores(Plan &plan, mla::IndexScoresOp op) {
  Emitter &host = plan.getEmitter();
  requireReader(plan, op);
  plan.requireScales(op.getStorage());
  Reader reader(host, plan.getScope(), op);
  requireGroup(plan, reader);

  SmallVector<Value> sizes;
  for (int64_t axis : llvm::seq(op.getHeadAxis().index))
    sizes.push_back(plan.getSize({op.getQuery(), "", axis}));
  if (op.getLengths())
    plan.addResult(op.getLengths(), sizes);
  Value groups = op.getBlock() ? plan.getSize(op.getHeadAxis())
                               : host.toIndex(reader.kvHeads);
  Value columns = countColumns(plan, reader, op);
  sizes.append({groups, columns});
  Value queries = reader.allQueries;

  mla::TopKOp top = getChunkReader(op);
  if (!top) {
    if (getOnlyReader(op))
      emitWarning(
          op.getLoc(),
          "these scores are computed whole, whatever their budget; move "
          "the ops that their top-k needs before them");
    plan.addResult(op.getScores(), sizes);
    return launchScores(plan, {reader,
                               op,
                               {plan.getScope()[op.getScores()], queries},
                               host.toI32(columns)});
  }
  plan.setSizes(op.getScores(), sizes);
  declareTopK(plan, top);
  Value size =
      chooseChunkSize(host, op, host.toIndex(queries), groups, columns);
  Value tensor = plan.addWorkspace({size, groups, columns}, host.getF32Type());
  host.loop(host.index(0),
            host.ceilDiv(host.toIndex(queries), host.max(size, 1)), 1, {},
            [&](Value number, Emitter::State) {
              Chunk chunk{tensor, host.toI32(size), number};
              launchScores(plan, {reader, op, chunk, host.toI32(columns)});
              launchTopK(plan, top, chunk);
            });
}

} // namespace mlac
