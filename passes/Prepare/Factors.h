// The form in which an op's products take their operands, and in which it keeps
// partial sums.

#ifndef MLAC_PASSES_PREPARE_FACTORS_H
#define MLAC_PASSES_PREPARE_FACTORS_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/Target.h"

namespace mlac {

/// The FP8 type that both formats hold with no scale, if `target` multiplies
/// that; otherwise null. Either format may be null.
mlir::FloatType findCommonCodes(mla::FormatAttr queries, mla::FormatAttr keys,
                                const Target &target);

/// Under a schedule with no `factors`: those codes, or else the view's type.
mlir::FloatType getProductType(mla::ReaderOp op, const Target &target);

/// Of a split row's feature vectors.
mlir::Type getPartialType(tile::ScheduleAttr schedule, mla::ReaderOp op);

/// Whether attention under `schedule` rounds its queries and weights to FP8 or
/// FP4.
bool roundsOperands(tile::ScheduleAttr schedule);

/// Why `op` cannot have `factors` on `target`; empty if it can.
llvm::StringRef findObstacle(tile::Factors factors, mla::ReaderOp op,
                             const Target &target);

/// Whether one gather can read any of `views`, given the right tensors.
bool areAlike(llvm::ArrayRef<mla::GatherKVOp> views);

} // namespace mlac

#endif // MLAC_PASSES_PREPARE_FACTORS_H
