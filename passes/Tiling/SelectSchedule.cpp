#include "dialect/MLA/MLA.h"
#include "passes/Kernels.h"
#include "passes/Passes.h"
#include "passes/Tiling/Factors.h"
#include "passes/Tiling/Presets.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

#define GEN_PASS_DEF_SELECTSCHEDULE
#include "passes/Passes.h.inc"

/// Roles that trade registers draw on the pool that the block starts with. A
/// role that asked for more than is left would wait for ever.
static LogicalResult verifyRegisters(ScheduleAttr schedule, int64_t threads,
                                     const GpuTarget &gpu, Location loc) {
  const GpuLimits &limits = gpu.getLimits();
  int64_t initial = gpu.getInitialRegisters(threads), total = 0;
  for (RoleAttr role : schedule.getRoles()) {
    std::optional<int64_t> registers = role.getRegisters();
    total += registers.value_or(initial) * role.getWarps() * limits.warpSize;
    if (!registers)
      continue;
    auto error = [&] {
      return emitError(loc) << "role '" << role.getName() << "' asks for "
                            << *registers << " registers, but ";
    };
    if (limits.tradingWarps == 0 || initial > limits.registersPerThread)
      return error() << "on '" << gpu.getName() << "' a block of " << threads
                     << " threads cannot trade registers";
    if (llvm::any_of(schedule.getRoles(), [&](RoleAttr other) {
          return other.getWarps() % limits.tradingWarps != 0;
        }))
      return error() << "only groups of " << limits.tradingWarps
                     << " warps can trade registers";
    if (*registers % limits.registerGranule != 0 ||
        *registers < limits.minTradedRegisters ||
        *registers > limits.registersPerThread)
      return error() << "that must be a multiple of " << limits.registerGranule
                     << " from " << limits.minTradedRegisters << " to "
                     << limits.registersPerThread;
  }
  if (total > initial * threads)
    return emitError(loc) << "the roles ask for " << total
                          << " registers, but the block has "
                          << initial * threads;
  return success();
}

static LogicalResult verifySchedule(ScheduleAttr schedule, const Target &target,
                                    Location loc) {
  const GpuTarget *gpu = target.asGpu();
  if (schedule.getRoles().empty() != !gpu)
    return emitError(loc) << "target '" << target.getName()
                          << "' needs a schedule " << (gpu ? "with" : "without")
                          << " roles";
  if (!gpu && !schedule.getSwap().empty())
    return emitError(loc) << "target '" << target.getName()
                          << "' has no matrix unit to swap products for";
  if (schedule.getClusterSize() > 1 && (!gpu || !gpu->getClusters()))
    return emitError(loc) << "target '" << target.getName()
                          << "' has no clusters";
  if (!schedule.getIssue().empty() && (!gpu || !gpu->getTensorMemory()))
    return emitError(loc) << "target '" << target.getName()
                          << "' has no tensor memory to issue products to";
  if (!gpu)
    return success();

  int64_t threads = 0;
  for (RoleAttr role : schedule.getRoles())
    threads += role.getWarps() * gpu->getLimits().warpSize;
  if (threads > GpuTarget::kMaxThreads)
    return emitError(loc) << "the roles have " << threads
                          << " threads, but a block can have "
                          << GpuTarget::kMaxThreads;
  return verifyRegisters(schedule, threads, *gpu, loc);
}

/// A tile of index scores holds whole queries and whole blocks. The plan checks
/// the heads that reach the last variant.
static LogicalResult verifyTile(VariantAttr variant, bool isLast,
                                mla::ReaderOp op) {
  ScheduleAttr schedule = variant.getSchedule();
  auto error = [&] {
    return emitError(op.getLoc()) << "schedule '" << variant.getName() << "' ";
  };
  if (schedule.getQueries() && getPurpose(op) != Purpose::TokenScores)
    return error() << "has 'queries', which only token scores use";
  auto scores = dyn_cast<mla::IndexScoresOp>(*op);
  if (!scores)
    return success();
  if (schedule.getTokens() % scores.getBlockSize() != 0)
    return error() << "needs 'tokens' that are whole blocks of "
                   << scores.getBlockSize();
  if (schedule.getClusterSize() > 1)
    return error() << "has a cluster, which index scores cannot use";
  int64_t room = schedule.getHeads() / schedule.getQueries().value_or(1);
  if (!isLast && variant.getMaxHeads().value_or(INT64_MAX) > room)
    return error() << "needs a 'max_heads' of at most the " << room
                   << " that a query has in its tile";
  return success();
}

static LogicalResult verifyFactors(VariantAttr variant, mla::ReaderOp op,
                                   const Target &target) {
  ScheduleAttr schedule = variant.getSchedule();
  std::optional<Factors> factors = schedule.getFactors();
  if (!factors)
    return success();
  StringRef obstacle = findObstacle(*factors, op, target);
  if (obstacle.empty() && isa<mla::AttentionOp>(*op) &&
      !(schedule.getSplit().empty() && schedule.getCommute().empty()))
    obstacle = "rounded queries and weights can be neither split nor commuted";
  if (obstacle.empty() && *factors == Factors::Scaled &&
      schedule.getTokens() % mla::kMxGroup != 0)
    obstacle = "its 'tokens' are not whole groups of scales";
  if (obstacle.empty())
    return success();
  return emitError(op.getLoc()) << "schedule '" << variant.getName()
                                << "' has 'factors', but " << obstacle;
}

static void remarkOnUnusedPermission(mla::ReaderOp op,
                                     ArrayRef<VariantAttr> variants,
                                     const Target &target) {
  auto attention = dyn_cast<mla::AttentionOp>(*op);
  if (attention && attention.getLossy() &&
      llvm::none_of(variants, [](VariantAttr variant) {
        return variant.getSchedule().getFactors().has_value();
      }))
    emitRemark(op.getLoc())
        << "'lossy' changes nothing here: schedule '"
        << variants.back().getName() << "' attends to this cache exactly on '"
        << target.getName() << "'";
}

namespace {

struct SelectSchedulePass : impl::SelectScheduleBase<SelectSchedulePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(run(getOperation())))
      signalPassFailure();
  }

  LogicalResult run(ModuleOp module) {
    if (!target.empty())
      module->setAttr(TileDialect::kTargetAttr,
                      StringAttr::get(&getContext(), target));
    const Target *chip = getTarget(module);
    if (!chip)
      return failure();

    Presets known;
    known.takeFrom(*module.getBody());
    for (const std::string &path : presets)
      if (failed(known.addFile(path, &getContext())))
        return failure();
    if (failed(known.addBuiltIn(&getContext())))
      return failure();

    for (mla::ReaderOp op : collect<mla::ReaderOp>(module)) {
      FailureOr<SmallVector<VariantAttr>> variants = choose(op, *chip, known);
      if (failed(variants))
        return failure();
      for (VariantAttr variant : *variants)
        if (failed(verifySchedule(variant.getSchedule(), *chip, op.getLoc())) ||
            failed(verifyTile(variant, variant == variants->back(), op)) ||
            failed(verifyFactors(variant, op, *chip)))
          return failure();
      remarkOnUnusedPermission(op, *variants, *chip);
      op.setScheduleAttr(ArrayAttr::get(
          &getContext(), llvm::to_vector_of<Attribute>(*variants)));
    }
    return success();
  }

  FailureOr<SmallVector<VariantAttr>>
  choose(mla::ReaderOp op, const Target &chip, Presets &known) {
    Attribute own = op.getScheduleAttr();
    if (isVariantList(own))
      return llvm::to_vector(cast<ArrayAttr>(own).getAsRange<VariantAttr>());
    if (auto written = dyn_cast_if_present<ScheduleAttr>(own))
      return SmallVector{VariantAttr::get(&getContext(), "custom", std::nullopt,
                                          std::nullopt, written)};
    if (own && !isa<StringAttr>(own))
      return op.emitOpError("expects 'schedule' to be a preset's name or a "
                            "#mla_tile.schedule, but found ")
             << own;
    StringRef name = own ? cast<StringAttr>(own).getValue() : schedule;
    if (!own && known.areForOthers(name, op))
      name = "";
    return known.select(name, chip, op);
  }
};

} // namespace
} // namespace mlac
