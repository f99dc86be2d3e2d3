#ifndef MLAC_PASSES_TILING_VERIFYSCHEDULE_H
#define MLAC_PASSES_TILING_VERIFYSCHEDULE_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/Target.h"

namespace mlac {

/// Reports the first schedule that asks for what `op` or `target` lacks.
mlir::LogicalResult verifyVariants(llvm::ArrayRef<tile::VariantAttr> variants,
                                   mla::ReaderOp op, const Target &target);

} // namespace mlac

#endif // MLAC_PASSES_TILING_VERIFYSCHEDULE_H
