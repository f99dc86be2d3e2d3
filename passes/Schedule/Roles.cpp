#include "passes/Schedule/Roles.h"

#include "passes/Support/Diagnostics.h"
#include "passes/Support/Stages.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

static bool isInTokenLoop(Operation *op) {
  return isTokenLoop(dyn_cast<scf::ForOp>(op->getParentOp()));
}

FailureOr<Role> Role::get(KernelOp kernel, RoleAttr attr) {
  Role role(attr);
  if (failed(role.place(kernel)))
    return failure();
  for (Operation *stage : llvm::make_first_range(role.stages)) {
    if (failed(role.verifyClauses(cast<StageOp>(stage))))
      return failure();
    role.needOperandsOf(stage);
  }
  if (failed(role.verifyOrder(kernel)))
    return failure();
  return role;
}

InFlightDiagnostic Role::emitError(Operation *op) const {
  return emitScheduleError(op) << "role '" << attr.getName() << "' ";
}

LogicalResult Role::place(KernelOp kernel) {
  SmallVector<StageOp> all = collect<StageOp>(kernel);
  SmallVector<std::tuple<StageOp, StepAttr, int64_t>> awaits;
  int64_t order = 0;
  for (StepAttr step : attr.getSteps()) {
    auto named = llvm::filter_to_vector(
        all, [&](StageOp stage) { return stage.matches(step.getPattern()); });
    if (named.empty())
      return emitError(kernel)
             << "names '" << step.getPattern() << "', but the stages are "
             << llvm::map_range(all, std::mem_fn(&StageOp::getName));

    for (StageOp stage : named) {
      if ((step.getAwait() || step.getLead() != 0) && !isInTokenLoop(stage))
        return emitError(stage) << "cannot lead or await '" << stage.getName()
                                << "', which is outside the token loop";
      if (step.getAwait())
        awaits.emplace_back(stage, step, order++);
      else if (!stages.insert({stage, {step, order++}}).second)
        return emitError(stage) << "runs '" << stage.getName() << "' twice";
    }
  }

  for (auto [stage, await, awaitOrder] : awaits) {
    auto *placed = stages.find(stage);
    if (placed == stages.end() || placed->second.await ||
        std::pair(-await.getLead(), awaitOrder) < placed->second.getTime())
      return emitError(stage) << "awaits '" << stage.getName()
                              << "', which is not running at that step";
    placed->second.await = await;
    placed->second.awaitOrder = awaitOrder;
  }
  return success();
}

static bool gathersRows(StageOp stage) {
  return llvm::any_of(collect<GatherOp>(stage), [](GatherOp gather) {
    return gather.getType().getRank() == 2;
  });
}

static bool uses(StageOp user, StageOp source) {
  return llvm::any_of(source->getUsers(),
                      [&](Operation *op) { return user->isAncestor(op); });
}

/// A clause that has no effect is probably a mistake.
LogicalResult Role::verifyClauses(StageOp stage) const {
  StepAttr step = find(stage)->step;
  if (isSuperseded(stage))
    return success();
  if (step.getInRegisters() && !stage.matches(stage::kPrologue) &&
      !holds<GatherOp, GatherScalesOp, FetchOp>(stage))
    return emitError(stage) << "has '" << stage.getName()
                            << "' in registers, but that stage gathers nothing";
  // Beside rows, the step may name their scales, which are copied one by one.
  SmallVector<StageOp> named = findStages(step.getPattern());
  if (step.getInBoxes() &&
      (!holds<GatherOp>(stage) || llvm::none_of(named, gathersRows)))
    return emitError(stage)
           << "has '" << stage.getName()
           << "' in boxes, but that stage gathers no plain rows";

  SmallVector<StageOp> receivers;
  for (StringRef pattern : step.getTo()) {
    SmallVector<StageOp> found = findStages(pattern);
    if (found.empty())
      return emitError(stage) << "sends '" << stage.getName() << "' to '"
                              << pattern << "', which is not one of its stages";
    receivers.append(found);
  }
  // One step serves ops with and without scales, so some may get nothing. The
  // same goes for the softmax stage if the accumulator is not rescaled, for
  // the prologue if a later stage finishes the queries, and for the epilogue's
  // scalars if the result that they scale is not used.
  bool maySendNothing =
      stage.matches(stage::kPrologue) || stage.matches(stage::kNormalize) ||
      (stage.matches(stage::kState) && !stage.getName().contains('.'));
  if (!receivers.empty() && !maySendNothing &&
      llvm::none_of(receivers, [&](StageOp receiver) {
        return isIdle(receiver) || llvm::any_of(named, [&](StageOp sender) {
                 return isIdle(sender) || uses(receiver, sender);
               });
      }))
    return emitError(stage) << "sends '" << step.getPattern() << "' to '"
                            << receivers.front().getName()
                            << "', which uses none of its results";
  return success();
}

SmallVector<StageOp> Role::findStages(StringRef pattern) const {
  SmallVector<StageOp> found;
  for (Operation *stage : llvm::make_first_range(stages))
    if (cast<StageOp>(stage).matches(pattern))
      found.push_back(cast<StageOp>(stage));
  return found;
}

void Role::needOperandsOf(Operation *root) {
  if (!neededOps.insert(root).second)
    return;
  if (auto loop = dyn_cast<scf::ForOp>(root))
    llvm::for_each(loop->getOperands().take_front(loop.getNumControlOperands()),
                   [&](Value bound) { need(bound); });
  else
    root->walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (!root->isAncestor(operand.getParentBlock()->getParentOp()))
          need(operand);
    });
  if (auto loop = dyn_cast<scf::ForOp>(root->getParentOp()))
    needOperandsOf(loop);
}

void Role::need(Value value) {
  if (!needed.insert(value).second)
    return;
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp());
    if (!loop || argument == loop.getInductionVar())
      return;
    needOperandsOf(loop);
    need(loop.getTiedLoopInit(argument)->get());
    need(loop.getTiedLoopYieldedValue(argument)->get());
  } else if (auto loop = value.getDefiningOp<scf::ForOp>()) {
    need(loop.getTiedLoopRegionIterArg(cast<OpResult>(value)));
  } else if (!value.getDefiningOp<StageOp>()) {
    needOperandsOf(value.getDefiningOp());
  }
}

LogicalResult Role::verifyOrder(KernelOp kernel) const {
  LogicalResult result = success();
  for (scf::ForOp loop : collect<scf::ForOp>(kernel)) {
    SmallVector<Operation *> ops = getOps(*loop.getBody());
    forEachUse(*loop.getBody(), [&](OpOperand &use) {
      auto user = use.getOwner()->getParentOfType<StageOp>();
      auto source = use.get().getDefiningOp<StageOp>();
      if (failed(result) || !user || !source ||
          !llvm::is_contained(ops, user) ||
          !llvm::is_contained(
              llvm::make_range(llvm::find(ops, user), ops.end()), source))
        return;
      result = emitError(user) << "runs '" << user.getName() << "' before '"
                               << source.getName() << "', whose result it uses";
    });
  }
  return result;
}

const Placement *Role::find(Operation *stage) const {
  const auto *found = stages.find(stage);
  return found == stages.end() ? nullptr : &found->second;
}

SmallVector<Operation *> Role::getOps(Block &block) const {
  SmallVector<Operation *> ops = llvm::filter_to_vector(
      llvm::make_pointer_range(block),
      [&](Operation *op) { return neededOps.contains(op); });
  if (!ops.empty() && isInTokenLoop(ops.front()))
    std::ranges::sort(ops, {},
                      [&](Operation *stage) { return find(stage)->getTime(); });
  return ops;
}

void Role::forEachUse(Block &block,
                      function_ref<void(OpOperand &)> visit) const {
  for (Operation *op : getOps(block)) {
    if (auto stage = dyn_cast<StageOp>(op)) {
      stage.getBody()->walk<WalkOrder::PreOrder>([&](Operation *inner) {
        llvm::for_each(inner->getOpOperands(), visit);
      });
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      auto carried = llvm::make_filter_range(
          loop.getRegionIterArgs(),
          [&](BlockArgument argument) { return carries(argument); });
      for (BlockArgument argument : carried)
        visit(*loop.getTiedLoopInit(argument));
      forEachUse(*loop.getBody(), visit);
      for (BlockArgument argument : carried)
        visit(*loop.getTiedLoopYieldedValue(argument));
    } else {
      llvm::for_each(op->getOpOperands(), visit);
    }
  }
}

bool Role::copies(Value tile) const {
  const Placement *source = find(tile.getDefiningOp());
  auto gather = getStagedOp<GatherOp>(tile);
  return source && !source->step.getInRegisters() && gather &&
         gather->hasOneUse() && !gather.getUnaligned() && !gather.getCoherent();
}

bool Role::receives(OpOperand &use) const {
  auto stage = use.get().getDefiningOp<StageOp>();
  if (!stage)
    return false;
  const Placement *source = find(stage);
  // A gather goes to a channel even if it must be decoded on its way.
  if (!source || copies(use.get()) ||
      (!source->step.getInRegisters() &&
       holds<GatherScalesOp, FetchOp>(stage) &&
       !stage.matches(stage::kPrologue)))
    return true;
  auto reader = use.getOwner()->getParentOfType<StageOp>();
  bool isMatrix = getTileType(use.get().getType()).getRank() == 2;
  if (stage.matches(stage::kPrologue) &&
      !(reader && reader.matches(stage::kPrologue)) &&
      !(source->step.getInRegisters() && isMatrix))
    return true;
  if (reader && reader.getRelayout())
    return true;
  auto isSentTo = [&](Operation *op) {
    auto user = op->getParentOfType<StageOp>();
    return user && llvm::any_of(source->step.getTo(), [&](StringRef pattern) {
             return user.matches(pattern);
           });
  };
  // An exact MMA has the layouts of the one that it repeats, so must get its
  // operands in the same way.
  if (auto product = dyn_cast<ContractOp>(use.getOwner());
      product && product.getExact() &&
      llvm::any_of(use.get().getUsers(), [&](Operation *other) {
        return isa<ContractOp>(other) && isSentTo(other);
      }))
    return true;
  return isSentTo(use.getOwner());
}

static LogicalResult verifyStage(StageOp stage, ArrayRef<Role> roles) {
  auto runners =
      llvm::count_if(roles, [&](const Role &role) { return role.find(stage); });
  auto error = [&] {
    return emitScheduleError(stage) << "stage '" << stage.getName() << "' ";
  };
  if (runners == 0)
    return error() << "is in no role";
  bool canRepeat =
      !holds<GatherOp, GatherScalesOp, FetchOp>(stage) &&
      llvm::all_of(stage.getBody()->without_terminator(),
                   [](Operation &op) { return onlyComputes(&op); });
  if (runners > 1 && !canRepeat)
    return error() << "moves data, so only one role can run it";
  for (GatherOp gather : collect<GatherOp>(stage))
    if (!gather->hasOneUse() &&
        llvm::any_of(gather->getUsers(), llvm::IsaPred<YieldOp>) &&
        !stage.matches(stage::kPrologue))
      return error() << "yields what it gathers, so must do nothing else to it";
  return success();
}

FailureOr<SmallVector<Role, 3>> findRoles(KernelOp kernel,
                                          ArrayRef<RoleAttr> attrs) {
  if (failed(getTokenLoops(kernel)))
    return failure();
  if (attrs.empty())
    return emitScheduleError(kernel) << "the schedule has no roles";
  SmallVector<Role, 3> roles;
  for (RoleAttr attr : attrs) {
    FailureOr<Role> role = Role::get(kernel, attr);
    if (failed(role))
      return failure();
    roles.push_back(std::move(*role));
  }
  for (StageOp stage : collect<StageOp>(kernel))
    if (failed(verifyStage(stage, roles)))
      return failure();
  return roles;
}

FailureOr<int64_t> findDepth(ArrayRef<StageOp> stages, ScheduleAttr schedule) {
  std::optional<int64_t> depth;
  for (StageOp stage : stages)
    for (RoleAttr role : schedule.getRoles())
      for (StepAttr step : role.getSteps()) {
        if (!step.getDepth() || !stage.matches(step.getPattern()))
          continue;
        if (depth && depth != step.getDepth())
          return emitScheduleError(stage)
                 << "the channel of stage '" << stage.getName()
                 << "' has two depths, " << *depth << " and "
                 << *step.getDepth();
        depth = step.getDepth();
      }
  return depth.value_or(1);
}

SmallVector<Transfer> findTransfers(KernelOp kernel, ArrayRef<Role> roles) {
  DenseMap<Value, SmallVector<const Role *, 2>> readers;
  for (const Role &role : roles)
    role.forEachUse(*kernel.getBody(), [&](OpOperand &use) {
      if (role.receives(use) && !llvm::is_contained(readers[use.get()], &role))
        readers[use.get()].push_back(&role);
    });

  SmallVector<Transfer> transfers;
  for (StageOp stage : collect<StageOp>(kernel)) {
    const Role *writer = llvm::find_if(
        roles, [&](const Role &role) { return role.find(stage); });
    for (Value tile : stage.getResults()) {
      if (!readers.contains(tile))
        continue;
      // Copies complete asynchronously, so each has a channel to itself.
      Transfer *shared = llvm::find_if(transfers, [&](const Transfer &other) {
        return other.stage == stage && other.readers == readers[tile] &&
               !writer->copies(tile) && !writer->copies(other.tiles.front());
      });
      if (shared != transfers.end())
        shared->tiles.push_back(tile);
      else
        transfers.push_back({stage, writer, readers[tile], {tile}});
    }
  }
  return transfers;
}

} // namespace mlac
