// Turns a function of `mla` ops into a launch plan and a module of kernels.

#include "passes/Diagnostics.h"
#include "passes/Kernels.h"
#include "passes/Passes.h"
#include "passes/Tiling/PlanAttention.h"
#include "passes/Tiling/PlanScores.h"
#include "passes/Tiling/Presets.h"
#include "passes/Tiling/Program.h"
#include "passes/Tiling/TileCombine.h"
#include "passes/Tiling/TileStorage.h"
#include "passes/Tiling/TileTopK.h"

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
        .Case(
            [&](mla::AttentionOp attention) { planAttention(plan, attention); })
        .Case<mla::StoreKVOp, mla::LoadKVOp, mla::QuantizeOp,
              mla::ReorderScalesOp>(
            [&](auto storage) { planStorage(plan, storage); })
        .Case([&](mla::IndexScoresOp scores) { planScores(plan, scores); })
        .Case([&](mla::TopKOp top) {
          // Otherwise it is planned with its scores.
          auto scores = top.getScores().getDefiningOp<mla::IndexScoresOp>();
          if (!scores || !getChunkReader(scores))
            planTopK(plan, top);
        })
        .Case([&](mla::CombineOp combine) {
          // Otherwise it is planned with its attention op.
          if (isa<BlockArgument>(combine.getOuts()))
            planCombine(plan, combine);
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
          succeeded(verifyProgram(function)) ? getTarget(function) : nullptr;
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
