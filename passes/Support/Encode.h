// The scalar arithmetic of the cache writers. It uses only integer and IEEE f32
// operations, so that every target gives the same bits.

#ifndef MLAC_PASSES_SUPPORT_ENCODE_H
#define MLAC_PASSES_SUPPORT_ENCODE_H

#include "dialect/MLA/MLA.h"
#include "lib/Support/Emitter.h"

namespace mlac {

/// 2^`exponent` over the largest power of two in `value`, which is positive.
mlir::Value emitPowerOver(Emitter &b, int exponent, mlir::Value value);

/// If its elements have no NaN, their group's scale must become NaN instead.
inline bool hasNaN(mla::SegmentAttr segment) {
  return llvm::APFloat::semanticsHasNaN(segment.getType().getFloatSemantics());
}

/// `|value|`, as an `amax` counts it.
mlir::Value emitMagnitude(Emitter &b, mlir::Value value,
                          double ifNotFinite = 0);

/// `value / scale`. If `scale` is 0, a finite value gives 0.
mlir::Value emitUnscaled(Emitter &b, mlir::Value value, mlir::Value scale);
/// The same for a scale that was not chosen to fit: what is finite stays so.
mlir::Value emitUnscaledSaturating(Emitter &b, mlir::Value value,
                                   mlir::Value scale);

/// The f32 scale of a group of `segment`, which its stored type holds exactly.
mlir::Value emitScale(Emitter &b, mla::SegmentAttr segment, mlir::Value amax);

// These two give stored bits, in an i32.
mlir::Value emitScaleCode(Emitter &b, mla::ScaleAttr scale, mlir::Value value);
mlir::Value emitCode(Emitter &b, mla::SegmentAttr segment, mlir::Value value);

/// The f32 `value`, clamped to the range of `type`. NaN stays.
mlir::Value emitSaturated(Emitter &b, mlir::Value value, mlir::FloatType type);

// LLVM has no FP8, so these two stand for `arith.truncf` and `arith.extf`. What
// rounds beyond the type's range becomes NaN.
mlir::Value emitNarrowing(Emitter &b, mlir::Value value, mlir::FloatType type);
/// To f32.
mlir::Value emitWidening(Emitter &b, mlir::Value value);

} // namespace mlac

#endif // MLAC_PASSES_SUPPORT_ENCODE_H
