#include "passes/Prepare/VerifySchedule.h"

#include "dialect/MLA/Scores.h"
#include "lib/Target/GpuTarget.h"
#include "passes/Prepare/Factors.h"
#include "passes/Prepare/Presets.h"
#include "passes/Support/Diagnostics.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

using ErrorFn = function_ref<InFlightDiagnostic()>;

/// Roles that trade registers draw on the pool that the block starts with. A
/// role that asked for more than is left would wait for ever.
static LogicalResult verifyRegisters(ScheduleAttr schedule, int64_t threads,
                                     const GpuTarget &gpu, ErrorFn refuse) {
  const GpuLimits &limits = gpu.getLimits();
  int64_t initial = gpu.getInitialRegisters(threads), total = 0;
  for (RoleAttr role : schedule.getRoles()) {
    std::optional<int64_t> registers = role.getRegisters();
    total += registers.value_or(initial) * role.getWarps() * limits.warpSize;
    if (!registers)
      continue;
    auto error = [&] {
      return refuse() << "role '" << role.getName() << "' asks for "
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
    return refuse() << "the roles ask for " << total
                    << " registers, but the block has " << initial * threads;
  return success();
}

static LogicalResult verifyForTarget(ScheduleAttr schedule,
                                     const Target &target, ErrorFn refuse) {
  const GpuTarget *gpu = target.asGpu();
  if (schedule.getRoles().empty() != !gpu)
    return refuse() << "target '" << target.getName() << "' needs a schedule "
                    << (gpu ? "with" : "without") << " roles";
  if (!gpu && !schedule.getSwap().empty())
    return refuse() << "target '" << target.getName()
                    << "' has no matrix unit to swap products for";
  if (!gpu && isa_and_nonnull<Float16Type>(schedule.getPartials()))
    return refuse() << "target '" << target.getName()
                    << "' cannot scale partial results to f16";
  if (schedule.getClusterSize() > 1 && (!gpu || !gpu->getClusters()))
    return refuse() << "target '" << target.getName() << "' has no clusters";
  if (!schedule.getIssue().empty() && (!gpu || !gpu->getTensorMemory()))
    return refuse() << "target '" << target.getName()
                    << "' has no tensor memory to issue products to";
  if (!gpu)
    return success();
  if (schedule.hasStep("prefetch") && !gpu->getLimits().hasBulkPrefetch)
    return refuse() << "target '" << target.getName()
                    << "' cannot 'prefetch' runs of rows";

  int64_t threads = 0;
  for (RoleAttr role : schedule.getRoles())
    threads += role.getWarps() * gpu->getLimits().warpSize;
  if (threads > GpuTarget::kMaxThreads)
    return refuse() << "the roles have " << threads
                    << " threads, but a block can have "
                    << GpuTarget::kMaxThreads;
  return verifyRegisters(schedule, threads, *gpu, refuse);
}

/// A tile of index scores holds whole queries and whole blocks. The plan checks
/// the heads that reach the last variant.
static LogicalResult verifyTile(VariantAttr variant, bool isFirst, bool isLast,
                                mla::ReaderOp op, ErrorFn refuse) {
  ScheduleAttr schedule = variant.getSchedule();
  auto error = [&] {
    return refuse() << "schedule '" << variant.getName() << "' ";
  };
  if (schedule.getMaxUnion()) {
    if (!mayGroup(op))
      return error() << "has 'max_union', which needs a reduction over a view "
                        "with indices";
    if (!isFirst || isLast)
      return error() << "has 'max_union', so needs other schedules after it, "
                        "for queries that share nothing; make it a preset";
    if (roundsOperands(schedule))
      return error()
             << "has 'max_union', so cannot have these 'factors': one query's "
                "rows would affect how another's are rounded";
    if (schedule.getQueries().value_or(1) > kMaxGroupedQueries)
      return error() << "has 'max_union', so can have at most "
                     << kMaxGroupedQueries << " 'queries'";
  } else if (schedule.getQueries() && getPurpose(op) != Purpose::TokenScores) {
    return error() << "has 'queries', which only token scores use, or a "
                      "schedule with 'max_union'";
  }
  std::optional<mla::ScoreOutput> output = mla::ScoreOutput::of(op);
  if (!output) {
    if (schedule.getSlack() && !op.getComputation().isPlainSoftmax)
      return error() << "has 'slack', which needs a step that is one softmax "
                        "and the sum under its weights";
    return success();
  }
  if (schedule.getSlack() || schedule.getPartials())
    return error() << "has '" << (schedule.getSlack() ? "slack" : "partials")
                   << "', which only attention uses";
  if (output->isByHead && schedule.getTokens() % output->getBlockSize() != 0)
    return error() << "needs 'tokens' that are whole blocks of "
                   << output->getBlockSize();
  if (schedule.getClusterSize() > 1)
    return error() << "has a cluster, which index scores cannot use";
  int64_t room = schedule.getHeadsPerQuery();
  if (!isLast && variant.getMaxHeads().value_or(INT64_MAX) > room)
    return error() << "needs a 'max_heads' of at most the " << room
                   << " that a query has in its tile";
  return success();
}

static LogicalResult verifyFactors(VariantAttr variant, mla::ReaderOp op,
                                   const Target &target, ErrorFn refuse) {
  ScheduleAttr schedule = variant.getSchedule();
  std::optional<Factors> factors = schedule.getFactors();
  if (!factors)
    return success();
  StringRef obstacle = findObstacle(*factors, op, target);
  if (obstacle.empty() && *factors == Factors::Scaled &&
      schedule.getTokens() % mla::kMxGroup != 0)
    obstacle = "its 'tokens' are not whole groups of scales";
  if (obstacle.empty())
    return success();
  return refuse() << "schedule '" << variant.getName()
                  << "' has 'factors', but " << obstacle;
}

LogicalResult verifyVariants(ArrayRef<VariantAttr> variants,
                             ArrayRef<NameLoc> presets, mla::ReaderOp op,
                             const Target &target) {
  for (auto [index, variant] : llvm::enumerate(variants)) {
    auto refuse = [&] {
      return emitScheduleError(op.getLoc(),
                               presets.empty() ? nullptr : presets[index]);
    };
    if (failed(verifyForTarget(variant.getSchedule(), target, refuse)) ||
        failed(verifyTile(variant, index == 0, variant == variants.back(), op,
                          refuse)) ||
        failed(verifyFactors(variant, op, target, refuse)))
      return failure();
  }
  return success();
}

LogicalResult verifyConditions(PresetOp preset) {
  auto refuse = [&] {
    return emitError(preset.getLoc())
           << "preset '" << preset.getName() << "' can never apply: ";
  };
  if (llvm::none_of(Target::getAll(), [&](const Target *target) {
        return suitsTarget(preset, *target);
      }))
    return refuse() << "no target has all that it needs, " << preset.getNeeds()
                    << (preset.getMinSharedBytes()
                            ? " and its 'min_shared_bytes'"
                            : "");
  uint64_t leastWidth = preset.getMinValueWidth().value_or(0);
  if (leastWidth > preset.getMaxValueWidth().value_or(leastWidth))
    return refuse() << "its 'min_value_width' is above its 'max_value_width'";
  if (preset.getPurpose() != Purpose::Attention &&
      (leastWidth > 0 || preset.getLossy()))
    return refuse() << "only attention has a 'min_value_width' or is 'lossy'";
  if (preset.getSchedule().getMaxUnion() &&
      (preset.getPurpose() != Purpose::Attention || preset.getMaxHeads() ||
       preset.getMaxQueries()))
    return refuse() << "'max_union' is for attention, with no 'max_heads' or "
                       "'max_queries'";
  return success();
}

} // namespace mlac
