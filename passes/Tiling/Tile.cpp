// Turns a function of `mla` ops into a launch plan and a module of kernels.

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "passes/Passes.h"
#include "passes/Prepare/Presets.h"
#include "passes/Prepare/Program.h"
#include "passes/Support/Diagnostics.h"
#include "passes/Support/Kernels.h"
#include "passes/Tiling/Lists/SortIndices.h"
#include "passes/Tiling/Plan/PlanReduce.h"
#include "passes/Tiling/Plan/PlanScores.h"
#include "passes/Tiling/Storage/TileStorage.h"
#include "passes/Tiling/TileMapRows.h"
#include "passes/Tiling/TopK/TileTopK.h"

using namespace mlir;

namespace mlac {

#define GEN_PASS_DEF_TILEPROGRAM
#include "passes/Passes.h.inc"

static void tileProgram(func::FuncOp program, SymbolTable &symbols,
                        const Target &target) {
  Plan plan(program, symbols, target);
  for (Operation &op : program.front()) {
    plan.getEmitter().setLoc(op.getLoc());
    llvm::TypeSwitch<Operation *>(&op)
        .Case([&](mla::OnlineReduceOp reduce) {
          if (std::optional<mla::ScoreOutput> scores =
                  mla::ScoreOutput::of(&op))
            planScores(plan, *scores);
          else
            planReduction(plan, reduce);
        })
        .Case([&](mla::MapRowsOp map) { planMapRows(plan, map); })
        .Case<mla::StoreKVOp, mla::LoadKVOp, mla::QuantizeOp,
              mla::ReorderScalesOp>(
            [&](auto storage) { planStorage(plan, storage); })
        .Case([&](mla::TopKOp top) {
          // Otherwise it is planned with its scores.
          auto scores = mla::ScoreOutput::of(top.getScores().getDefiningOp());
          if (!scores || getChunkReader(*scores) != top)
            planTopK(plan, top);
        })
        .Case([&](mla::SortIndicesOp sort) { planSortIndices(plan, sort); })
        .Case([&](bufferization::ToTensorOp alias) {
          plan.bindAlias(alias, alias.getBuffer());
        })
        .Case([&](tile::RequireOp check) {
          auto evaluate = [&](Value scalar) { return plan.evaluate(scalar); };
          plan.require(evaluate(check.getCondition()), check.getMessage().str(),
                       llvm::map_to_vector(check.getValues(), evaluate));
        });
  }
  plan.finish();
}

namespace {

struct TileProgramPass : impl::TileProgramBase<TileProgramPass> {
  void transform() override {
    ModuleOp module = getOperation();
    // A kernel has its op's location, and its variant's schedule.
    DenseMap<std::pair<Location, Attribute>, NameLoc> presets;
    for (mla::ReaderOp op : collect<mla::ReaderOp>(module)) {
      SmallVector<NameLoc> sources = takeRecordedPresets(op);
      if (sources.empty())
        continue;
      for (auto [variant, preset] :
           llvm::zip(cast<ArrayAttr>(op.getScheduleAttr())
                         .getAsRange<tile::VariantAttr>(),
                     sources))
        presets.try_emplace({op.getLoc(), variant.getSchedule()}, preset);
    }

    SymbolTable symbols(module);
    for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      if (!isProgram(function))
        continue;
      const Target *target =
          succeeded(verifyPrepared(function)) ? getTarget(function) : nullptr;
      if (!target)
        return signalPassFailure();
      tileProgram(function, symbols, *target);
    }
    for (tile::KernelOp kernel : collect<tile::KernelOp>(module))
      if (NameLoc preset =
              presets.lookup({kernel.getLoc(), kernel.getScheduleAttr()}))
        recordPreset(kernel, preset);
  }
};

} // namespace
} // namespace mlac
