#include "dialect/MLA/Scores.h"

#include "dialect/MLA/Reader.h"
#include "dialect/MLA/RowProgram.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mlac::mla {

using Named = std::pair<Value, StringRef>;

std::optional<ScoreOutput> ScoreOutput::of(Operation *op) {
  auto describe = [&](auto clauses, bool sumsHeads) {
    return ScoreOutput{cast<ReaderOp>(op),
                       op->getResult(0),
                       op->getNumResults() > 1 ? op->getResult(1) : Value(),
                       clauses.getStarts(),
                       clauses.getEnds(),
                       clauses.getColumns(),
                       clauses.getBlock(),
                       !sumsHeads,
                       clauses.getRelative(),
                       clauses.getClean(),
                       clauses.getBudget()};
  };
  if (auto scores = dyn_cast_if_present<IndexScoresOp>(op))
    return describe(scores, scores.sumsHeads());
  auto reduce = dyn_cast_if_present<OnlineReduceOp>(op);
  if (auto emit = reduce ? reduce.findInStep<EmitOp>() : nullptr;
      emit && op->getNumResults() > 0)
    return describe(emit, isHeadSum(emit.getValue()));
  return std::nullopt;
}

GatherKVOp ScoreOutput::getCandidates() const {
  auto view = op.getView().getDefiningOp<GatherKVOp>();
  return view && view.getIndices() ? view : nullptr;
}

bool ScoreOutput::cleans() const {
  auto readsOutsideRange = [&](Operation *user) {
    auto top = dyn_cast<TopKOp>(user);
    if (!top)
      return !user->hasTrait<OpTrait::ReturnLike>();
    return !lengths || top.getLengths() != lengths || top.getStarts() ||
           (starts && !isRelative);
  };
  return isClean || llvm::any_of(scores.getUsers(), readsOutsideRange);
}

/// The operands and results with an element for each query, present or not.
static std::array<Named, 3> listPerQuery(const ScoreOutput &output) {
  return {{{output.starts, "starts"},
           {output.ends, "ends"},
           {output.lengths, "lengths"}}};
}

SmallVector<AxisMatch> ScoreOutput::getAxisMatches() const {
  SmallVector<AxisMatch> matches;
  for (auto [tensor, name] : listPerQuery(*this))
    matchQueryAxes(matches, op, tensor, name, /*hasHeads=*/false);
  matchQueryAxes(matches, op, scores, "scores", /*hasHeads=*/isByHead);
  if (!isByHead)
    for (GatherKVOp view : getGathers(op.getView()))
      matches.push_back({"KV heads", Axis::fromEnd(scores, "scores", 2),
                         view.getKVHeadAxis()});
  return matches;
}

static LogicalResult verifyClauses(const ScoreOutput &output) {
  ReaderOp op = output.op;
  if (output.isRelative && !output.starts)
    return op.emitOpError("expects 'starts' for its columns to be 'relative' "
                          "to");
  if (op.getWindow())
    return op.emitOpError("writes scores, so cannot have a 'window'; give it "
                          "'starts'");
  if (output.getCandidates() &&
      (output.isByHead || output.block || output.isRelative))
    return op.emitOpError("scores a view with 'indices', so expects sums over "
                          "heads, with no 'block' and not 'relative'");
  if (output.block && !getElementTypeOrSelf(output.scores).isF32())
    return op.emitOpError("expects scores of f32 for a 'block', but found ")
           << output.scores.getType();
  if (constexpr int64_t kMaxKeys = 1 << 30; output.block > kMaxKeys)
    return op.emitOpError()
           << "expects a 'block' of at most " << kMaxKeys << " keys";
  if (!output.isByHead)
    return success();
  if (output.starts || output.ends)
    return op.emitOpError("cannot have 'starts' or 'ends' with scores for each "
                          "head");
  int64_t size = output.getBlockSize();
  if (size > kMaxBlock || !llvm::isPowerOf2_64(size))
    return op.emitOpError() << "expects a 'block' that is a power of two up to "
                            << kMaxBlock << ", but found " << size;
  return success();
}

LogicalResult ScoreOutput::verify() const {
  auto view = op.getView().getDefiningOp<GatherKVOp>();
  if (op.getView().getDefiningOp() && (!view || view.getValues()))
    return op.emitOpError("expects a view of one 'mla.gather_kv', with no "
                          "'values'");
  if (failed(verifyClauses(*this)) || failed(verifyReader(op)))
    return failure();
  std::string axes = listQueryAxes(op.isBatched());
  int64_t rank = 1 + op.isBatched();
  for (auto [tensor, name] : listPerQuery(*this))
    if (tensor && failed(verifyRank(op, tensor, name, rank, axes)))
      return failure();
  return failure(failed(verifyRank(op, scores, "scores", rank + 2,
                                   axes + ", groups, columns")) ||
                 failed(verifyOneSize(op, scores, columns, "columns")));
}

} // namespace mlac::mla
