// The scalar arithmetic of the cache writers. It uses only integer and IEEE f32
// operations, so that every target gives the same bits.

#ifndef MLAC_PASSES_TILING_ENCODE_H
#define MLAC_PASSES_TILING_ENCODE_H

#include "dialect/MLA/MLA.h"
#include "lib/Support/Emitter.h"

namespace mlac {

/// `|value|` as a group's `amax` counts it: 0 for NaN, and finite.
mlir::Value emitMagnitude(Emitter &b, mlir::Value value);

/// `value / scale`, or 0 if `scale` is.
mlir::Value emitUnscaled(Emitter &b, mlir::Value value, mlir::Value scale);

/// The f32 scale of a group of `segment`, which its stored type holds exactly.
mlir::Value emitScale(Emitter &b, mla::SegmentAttr segment, mlir::Value amax);

// These two give stored bits, in an i32.
mlir::Value emitScaleCode(Emitter &b, mla::ScaleAttr scale, mlir::Value value);
mlir::Value emitCode(Emitter &b, mla::SegmentAttr segment, mlir::Value value);

} // namespace mlac

#endif // MLAC_PASSES_TILING_ENCODE_H
