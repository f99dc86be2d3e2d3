// The ops that users write, as row programs. These files are the only ones that
// know what attention and an indexer compute.

#ifndef MLAC_PASSES_PREPARE_DECOMPOSE_H
#define MLAC_PASSES_PREPARE_DECOMPOSE_H

#include "dialect/MLA/MLA.h"
#include "lib/Support/Emitter.h"

namespace mlac {

// Each replaces its op. Attention in parts takes its `mla.combine` with it.
void decompose(mla::AttentionOp op);
void decompose(mla::CombineOp op);
void decompose(mla::IndexScoresOp op);

/// Builds an `mla.online_reduce` with the queries, view and clauses of another
/// op, in that op's place.
class ReductionBuilder {
public:
  ReductionBuilder(mla::ReaderOp source, mlir::TypeRange results);

  /// Starts a region, and returns its arguments.
  mlir::ValueRange begin(mlir::Region &region, mlir::TypeRange arguments = {});
  /// Ends the prologue, and starts the step. Returns the step's arguments.
  mlir::ValueRange beginStep(mlir::ValueRange fromPrologue);
  /// `value` times the view's one `tensor_scale`, which `op`'s view lacks so
  /// that no row is rounded for it. Either may be null, and so may the result.
  mlir::Value applyTensorScale(mlir::Value value);
  /// The value of a score region, within an `mla.map` of keys.
  mlir::Value inlineScore(mlir::Region &region, mlir::Value score);

  Emitter b;
  mla::OnlineReduceOp op;

private:
  mlir::Value tensorScale;
};

/// The f32 that a `tensor_scale` or the like stands for; null if `scale` is.
mlir::Value readScale(Emitter &b, mlir::Value scale);
/// The product of those of two floats that are not null.
mlir::Value multiplyAny(Emitter &b, mlir::Value first, mlir::Value second);
/// An `mla.map` whose result is as long as its first input.
mlir::Value
mapVectors(Emitter &b, mlir::ValueRange inputs,
           llvm::function_ref<mlir::Value(mlir::ValueRange)> element);

} // namespace mlac

#endif // MLAC_PASSES_PREPARE_DECOMPOSE_H
