#include "passes/Schedule/FusedStages.h"

#include "passes/Support/Stages.h"
#include "passes/Support/Tiles.h"
#include "llvm/Support/DebugLog.h"

#define DEBUG_TYPE "mla-specialize-warps"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

static StepAttr findStep(RoleAttr role, StringRef word) {
  const auto *found = llvm::find_if(role.getSteps(), [&](StepAttr step) {
    return step.getPattern().split('.').first == word;
  });
  return found == role.getSteps().end() ? nullptr : *found;
}

/// A role that keeps the queries in its registers must compute them. Otherwise
/// the role with the most registers does, since no accumulator is live yet.
static size_t chooseRole(ArrayRef<RoleAttr> roles, const GpuTarget &gpu) {
  int64_t warps = 0;
  for (auto [index, role] : llvm::enumerate(roles)) {
    if (StepAttr query = findStep(role, stage::kQuery);
        query && query.getInRegisters())
      return index;
    warps += role.getWarps();
  }
  int64_t initial = gpu.getInitialRegisters(warps * gpu.getLimits().warpSize);
  // Among equals, the first role that needs the queries is soonest free for
  // them.
  auto rank = [&](RoleAttr role) {
    return std::pair(role.getWarps() * role.getRegisters().value_or(initial),
                     findStep(role, stage::kScore) != nullptr);
  };
  return std::ranges::max_element(roles, {}, rank) - roles.begin();
}

SmallVector<RoleAttr> placePrologue(KernelOp kernel, ScheduleAttr schedule,
                                    const GpuTarget &gpu) {
  SmallVector<RoleAttr> roles(schedule.getRoles());
  if (roles.empty() || findStages(kernel, stage::kPrologue).empty() ||
      schedule.hasStep(stage::kPrologue))
    return roles;
  RoleAttr &role = roles[chooseRole(roles, gpu)];
  LDBG() << "role '" << role.getName() << "' takes the prologue";
  StepAttr query = findStep(role, stage::kQuery);
  SmallVector<StepAttr> steps(role.getSteps());
  steps.push_back(StepAttr::get(
      role.getContext(), stage::kPrologue, /*await=*/false, /*lead=*/0,
      /*depth=*/std::nullopt, query && query.getInRegisters(),
      /*inBoxes=*/false, query ? query.getTo() : ArrayRef<StringAttr>()));
  role = RoleAttr::get(role.getContext(), role.getName(), role.getWarps(),
                       role.getRegisters(), steps);
  return roles;
}

/// How many neighbouring columns of a swapped MMA's result are sure to be in
/// one warp.
static int64_t countWarpColumns(const GpuTarget &gpu) {
  int64_t columns = INT64_MAX;
  for (const MatrixAtom *atom : gpu.getMatrixAtoms())
    if (atom->getWarps() > 1)
      columns = std::min(columns, atom->getShape().m / atom->getWarps());
  return columns;
}

/// The ops that first work on the state stay, since they mostly round it to 16
/// bits. All the others go to the new stage, under the same condition.
static void relayout(StageOp stage, Block &epilogue) {
  auto isState = [&](Value tile) {
    return isa_and_present<scf::ForOp>(tile.getDefiningOp()) &&
           getTileType(tile.getType()).getRank() == 2;
  };
  Emitter b(stage.getLoc(), stage->getNextNode());
  auto later = StageOp::create(b, stage.getName() + ".relayout",
                               [] { return SmallVector<Value>(); });
  later.setRelayout(true);
  b.setInsertionPointToStart(later.getBody());
  if (auto branch = dyn_cast<scf::IfOp>(epilogue.getParentOp()))
    b.setInsertionPointToStart(
        scf::IfOp::create(b, branch.getCondition(), /*withElseRegion=*/false)
            .thenBlock());

  Emitter before(stage.getLoc(), stage.getBody()->getTerminator());
  for (Operation *op : llvm::to_vector(
           llvm::make_pointer_range(epilogue.without_terminator()))) {
    auto isOuter = [&](Operation *inner) {
      return WalkResult(
          success(llvm::all_of(inner->getOperands(), [&](Value own) {
            return !later->isAncestor(own.getParentBlock()->getParentOp());
          })));
    };
    if (isa<MapOp>(op) && llvm::any_of(op->getOperands(), isState) &&
        !op->walk(isOuter).wasInterrupted()) {
      op->moveBefore(stage.getBody()->getTerminator());
      continue;
    }
    for (OpOperand &use : op->getOpOperands())
      if (getTileType(use.get().getType()) && isState(use.get()))
        use.set(emitArrival(before, use.get()));
    op->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
  }
  updateResults(stage);
}

void relayoutEpilogues(KernelOp kernel, ScheduleAttr schedule,
                       const GpuTarget &gpu) {
  if (llvm::none_of(schedule.getSwap(), [](StringRef pattern) {
        return pattern.starts_with(stage::kAccumulate);
      }))
    return;
  for (StageOp stage : findStages(kernel, stage::kOutput)) {
    Block *epilogue = nullptr;
    stage.walk([&](Operation *op) {
      if (getColumnSpan(op) > countWarpColumns(gpu))
        epilogue = op->getBlock();
    });
    if (epilogue && !stage.getRelayout())
      relayout(stage, *epilogue);
  }
}

} // namespace mlac
