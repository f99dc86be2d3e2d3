// The form in which an op's products take their factors.

#ifndef MLAC_PASSES_TILING_FACTORS_H
#define MLAC_PASSES_TILING_FACTORS_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/Target.h"

namespace mlac {

/// Under a schedule with no `factors`: FP8 for index scores if both factors are
/// stored so and the target multiplies that, and else the view's type.
mlir::FloatType getProductType(mla::ReaderOp op, const Target &target);

/// Whether `schedule` may sum products of `codes` in fewer bits than f32 has.
bool hasShortSums(mlir::Type codes, tile::ScheduleAttr schedule,
                  const Target &target);

/// Why `op` cannot have `factors` on `target`; empty if it can.
llvm::StringRef findObstacle(tile::Factors factors, mla::ReaderOp op,
                             const Target &target);

/// What lossy attention rounds its queries to, and its weights.
mlir::Type getQueryCodes(mla::AttentionOp op);
mlir::FloatType getWeightCodes(mla::AttentionOp op);

} // namespace mlac

#endif // MLAC_PASSES_TILING_FACTORS_H
