// The stages' names that passes share, and the editing of stages.

#ifndef MLAC_PASSES_SUPPORT_STAGES_H
#define MLAC_PASSES_SUPPORT_STAGES_H

#include "dialect/Tile/Tile.h"

namespace mlac {

namespace stage {
// Before the loop over keys. The queries are in `prologue` instead of `query`
// if they are computed, and not only read.
inline constexpr llvm::StringRef kQuery = "query", kPrologue = "prologue",
                                 kWeights = "weights";
// In the loop, for a step that has a state. `softmax` is all that works on the
// state's scalars.
inline constexpr llvm::StringRef kScore = "score", kMaskKeys = "mask.keys",
                                 kMaskScores = "mask.scores",
                                 kState = "softmax", kRound = "round",
                                 kAccumulate = "accumulate";
// For a step that emits scores.
inline constexpr llvm::StringRef kFold = "fold", kReduce = "reduce",
                                 kOutputKeys = "output.keys",
                                 kOutputScores = "output.scores";
// After the loop: the scalars that features need, features, and other scalars.
inline constexpr llvm::StringRef kNormalize = "normalize", kOutput = "output",
                                 kStatistics = "statistics";
} // namespace stage

/// Whether its op's regions, options or unused results leave `stage` nothing to
/// do.
inline bool isIdle(tile::StageOp stage) {
  return stage.getBody()->without_terminator().empty();
}

/// Whether `stage` is the `query` of a kernel that computes its queries
/// instead. Its step's clauses then have nothing to apply to.
bool isSuperseded(tile::StageOp stage);

/// Replaces `stage` with one whose results are just those of its values that
/// are used outside it. Until then, such a use may name the value itself.
tile::StageOp updateResults(tile::StageOp stage);

/// What a stage yields for its result `value`; any other value as it is.
mlir::Value lookIntoStage(mlir::Value value);

} // namespace mlac

#endif // MLAC_PASSES_SUPPORT_STAGES_H
