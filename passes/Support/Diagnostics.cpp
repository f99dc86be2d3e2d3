#include "passes/Support/Diagnostics.h"

#include "passes/Support/Kernels.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

void recordPreset(KernelOp kernel, NameLoc preset) {
  kernel->setLoc(FusedLoc::get(kernel.getContext(), kernel.getLoc(), preset));
}

void recordStages(KernelOp kernel) {
  for (StageOp stage : collect<StageOp>(kernel))
    stage.walk([&](Operation *op) {
      op->setLoc(
          FusedLoc::get(op->getContext(), op->getLoc(), stage.getNameAttr()));
    });
}

StringRef getRecordedStage(Location loc) {
  auto fused = dyn_cast<FusedLocWith<StringAttr>>(loc);
  return fused ? fused.getMetadata().getValue() : "";
}

/// `loc` without what was recorded in it.
static Location stripRecords(Location loc) {
  while (isa<FusedLocWith<StringAttr>, FusedLocWith<NameLoc>>(loc))
    loc = cast<FusedLoc>(loc).getLocations().front();
  return loc;
}

InFlightDiagnostic emitScheduleError(Location loc, NameLoc preset) {
  if (!preset)
    return emitError(loc);
  InFlightDiagnostic error = emitError(preset.getChildLoc());
  error.attachNote(loc) << "preset '" << preset.getName().getValue()
                        << "' was chosen for this op";
  return error;
}

InFlightDiagnostic emitScheduleError(Operation *op) {
  Operation *kernel = isa<KernelOp>(op) ? op : op->getParentOfType<KernelOp>();
  auto fused =
      dyn_cast<FusedLocWith<NameLoc>>((kernel ? kernel : op)->getLoc());
  return emitScheduleError(stripRecords(op->getLoc()),
                           fused ? fused.getMetadata() : nullptr);
}

InFlightDiagnostic emitStageError(Operation *op) {
  auto around = op->getParentOfType<StageOp>();
  StringRef stage = around ? around.getName() : getRecordedStage(op->getLoc());
  auto role = op->getParentOfType<RoleOp>();
  InFlightDiagnostic error = emitScheduleError(op);
  if (!stage.empty())
    error << "stage '" << stage << (role ? "' of " : "' ");
  if (role)
    error << "role '" << role.getName() << "' ";
  if (stage.empty() && !role)
    error << "the kernel ";
  return error;
}

} // namespace mlac
