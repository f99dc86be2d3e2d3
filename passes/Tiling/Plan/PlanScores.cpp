// The host's side of an `mla.online_reduce` that emits scores.

#include "passes/Tiling/Plan/PlanScores.h"

#include "dialect/MLA/Signature.h"
#include "passes/Tiling/Keys.h"
#include "passes/Tiling/Plan/PlanReader.h"
#include "passes/Tiling/TileScores.h"
#include "passes/Tiling/TopK/TileTopK.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlac::tile;
using llvm::formatv;

namespace mlac {

/// Null if any other op reads the scores.
static mla::TopKOp getOnlyReader(const mla::ScoreOutput &output) {
  auto top = output.scores.hasOneUse()
                 ? dyn_cast<mla::TopKOp>(*output.scores.user_begin())
                 : nullptr;
  return top && !top->use_empty() ? top : nullptr;
}

mla::TopKOp getChunkReader(const mla::ScoreOutput &output) {
  mla::TopKOp top = getOnlyReader(output);
  auto isReady = [&](Value operand) {
    Operation *source = operand.getDefiningOp();
    return !source || source->hasTrait<OpTrait::ConstantLike>() ||
           !output.op->isBeforeInBlock(source);
  };
  return top && llvm::all_of(top->getOperands(), isReady) ? top : nullptr;
}

/// A top-k of these scores works their `lengths` out for itself.
static bool hasOnlyImpliedUses(const mla::ScoreOutput &output) {
  return llvm::all_of(output.lengths.getUses(), [&](OpOperand &use) {
    auto top = dyn_cast<mla::TopKOp>(use.getOwner());
    return top && top.getScores() == output.scores && !top.getStarts() &&
           top.getTable() != output.lengths;
  });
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
              mla::getNameForCallers(reader.op.getQuery()), most),
      group);
}

/// As an index.
static Value countColumns(Plan &plan, const Reader &reader,
                          const mla::ScoreOutput &output) {
  Emitter &host = plan.getEmitter();
  if (output.columns)
    return plan.getCount("columns", output.columns, 0, kMaxCount);
  if (int64_t size =
          cast<ShapedType>(output.scores.getType()).getShape().back();
      ShapedType::isStatic(size))
    return host.index(size);
  return host.toIndex(
      host.ceilDiv(getMaxLength(reader, /*tokens=*/1), output.getBlockSize()));
}

static void launchScores(Plan &plan, const Scores &scores) {
  const Reader &reader = scores.reader;
  launchRanges(plan, scores);
  if (!scores.chunk.scores)
    return;
  Emitter &host = plan.getEmitter();
  Value queries = host.min(reader.countTypicalQueries(), scores.chunk.size);
  Value heads =
      scores.output.isByHead ? host.mul(reader.group, queries) : reader.group;
  auto describe = [&](VariantAttr variant) {
    return ScoreWork(scores, variant.getSchedule()).describe();
  };
  for (const Variant &variant : findVariants(reader, heads, queries, describe))
    variant.launch(plan, [&](Kernel &kernel, Value planned) {
      Reader ownReader(kernel, reader);
      Scores own = scores.passTo(kernel, ownReader);
      ScoreWork work(kernel, own,
                     ScoreWork(scores, variant.attr.getSchedule()));
      work.describe().forEachItem(
          variant.planned, planned, /*splits=*/nullptr, /*round=*/nullptr,
          [&](const Item &item) { emitScoresItem(work, item); });
    });
}

/// As many queries as fit the budget, in whole tiles if there is room for one.
static Value chooseChunkSize(Emitter &host, const mla::ScoreOutput &output,
                             Value queries, Value groups, Value columns) {
  constexpr int64_t kWholeTiles = 32;
  int64_t bytes =
      getElementTypeOrSelf(output.scores).getIntOrFloatBitWidth() / 8;
  Value fit = host.div(host.index(output.budget / bytes),
                       host.max(host.mul(groups, columns), 1));
  Value whole = host.mul(host.div(fit, kWholeTiles), kWholeTiles);
  Value size = host.select(host.equal(whole, 0), host.max(fit, 1), whole);
  return host.select(host.atLeast(fit, queries), queries, size);
}

void planScores(Plan &plan, const mla::ScoreOutput &output) {
  Emitter &host = plan.getEmitter();
  auto op = cast<mla::OnlineReduceOp>(output.op);
  requireReader(plan, op);
  Reader reader(host, plan.getScope(), op);
  requireGroup(plan, reader);

  SmallVector<Value> sizes;
  for (int64_t axis : llvm::seq(op.getHeadAxis().index))
    sizes.push_back(plan.getSize({op.getQuery(), "", axis}));
  if (output.lengths && hasOnlyImpliedUses(output))
    plan.setSizes(output.lengths, sizes);
  else if (output.lengths)
    plan.addResult(output.lengths, sizes);
  Value groups = output.isByHead ? plan.getSize(op.getHeadAxis())
                                 : host.toIndex(reader.kvHeads);
  Value columns = countColumns(plan, reader, output);
  sizes.append({groups, columns});
  Value queries = reader.allQueries;

  mla::TopKOp top = getChunkReader(output);
  if (!top) {
    if (getOnlyReader(output))
      emitWarning(
          op.getLoc(),
          "these scores are computed whole, whatever their budget; move "
          "the ops that their top-k needs before them");
    plan.addResult(output.scores, sizes);
    return launchScores(plan, {reader,
                               output,
                               {plan.getScope()[output.scores], queries},
                               host.toI32(columns)});
  }
  plan.setSizes(output.scores, sizes);
  declareTopK(plan, top);
  Value size =
      chooseChunkSize(host, output, host.toIndex(queries), groups, columns);
  Value tensor = plan.addWorkspace({size, groups, columns},
                                   getElementTypeOrSelf(output.scores));
  host.loop(host.index(0),
            host.ceilDiv(host.toIndex(queries), host.max(size, 1)), 1, {},
            [&](Value number, Emitter::State) {
              Chunk chunk{tensor, host.toI32(size), number};
              launchScores(plan, {reader, output, chunk, host.toI32(columns)});
              launchTopK(plan, top, chunk);
            });
}

} // namespace mlac
