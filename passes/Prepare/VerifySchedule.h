#ifndef MLAC_PASSES_PREPARE_VERIFYSCHEDULE_H
#define MLAC_PASSES_PREPARE_VERIFYSCHEDULE_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/Target.h"

namespace mlac {

/// Reports the first schedule that asks for what `op` or `target` lacks.
/// `presets` says where each is from, or is empty if `op` spells them out.
mlir::LogicalResult verifyVariants(llvm::ArrayRef<tile::VariantAttr> variants,
                                   llvm::ArrayRef<mlir::NameLoc> presets,
                                   mla::ReaderOp op, const Target &target);

/// Fails if no op could meet a preset's conditions, as after a misspelling.
mlir::LogicalResult verifyConditions(tile::PresetOp preset);

} // namespace mlac

#endif // MLAC_PASSES_PREPARE_VERIFYSCHEDULE_H
