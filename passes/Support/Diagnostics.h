// Errors that a schedule is at fault for. They point at its preset, with a note
// at the op, and name stages and roles, since no user wrote the tile ops.

#ifndef MLAC_PASSES_SUPPORT_DIAGNOSTICS_H
#define MLAC_PASSES_SUPPORT_DIAGNOSTICS_H

#include "dialect/Tile/Tile.h"

namespace mlac {

/// `preset` has a preset's name and place. It is null for a schedule that the
/// op at `loc` spells out.
mlir::InFlightDiagnostic emitScheduleError(mlir::Location loc,
                                           mlir::NameLoc preset);

/// For an op in a kernel, or the kernel.
mlir::InFlightDiagnostic emitScheduleError(mlir::Operation *op);

/// The same, starting with the op's stage and role as a sentence's subject.
mlir::InFlightDiagnostic emitStageError(mlir::Operation *op);

/// Notes in a kernel's location which preset it is made from.
void recordPreset(tile::KernelOp kernel, mlir::NameLoc preset);

/// Notes in each op's location which stage it is in, before stages dissolve.
void recordStages(tile::KernelOp kernel);

/// What that noted, or empty.
llvm::StringRef getRecordedStage(mlir::Location loc);

} // namespace mlac

#endif // MLAC_PASSES_SUPPORT_DIAGNOSTICS_H
