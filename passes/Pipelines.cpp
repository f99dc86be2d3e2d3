#include "passes/Passes.h"

#include "lib/Target/Target.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace mlac {

#define GEN_PASS_REGISTRATION
#include "passes/Passes.h.inc"

llvm::Error buildPipeline(OpPassManager &passes, const PipelineOptions &options,
                          Level level) {
  llvm::Expected<const Target &> target =
      Target::lookup(options.schedule.target);
  if (!target)
    return target.takeError();

  size_t first = passes.size();
  passes.addPass(createVerifyProgram());
  passes.addPass(createSelectSchedule(options.schedule));
  passes.addPass(createDecompose());
  passes.addPass(createFuse());
  passes.addPass(createSplitK(options.splitK));
  passes.addPass(createTileProgram());
  // Each function's kernels are a module, so functions compile in parallel.
  SmallVector<OpPassManager *> ofKernels{&passes.nest<ModuleOp>()};
  auto add = [&](Level reached, auto... steps) {
    if (reached <= level)
      (ofKernels.back()->addPass(std::move(steps)), ...);
  };
  add(Level::Tiles, createNarrowOperands(), createExactFallback(),
      createLazyRescale());
  add(Level::Roles, createSplit(), createUnroll(), createCommute());
  if (level >= Level::Roles) {
    passes.addPass(createTileMerges());
    passes.addPass(createDistributeWork());
    ofKernels.push_back(&passes.nest<ModuleOp>());
  }
  add(Level::Roles, createExpandSoftmax(), createBatchLoads());
  if (target->asGpu()) {
    add(Level::Roles, createIssueProducts(), createSpecializeWarps(),
        createSelectAtoms(), createPipeline(), createTakeTurns());
    add(Level::Placed, createAssignLayouts(), createAllocate(),
        createVerifySync());
    if (options.traces) {
      passes.addPass(createTrace());
      ofKernels.push_back(&passes.nest<ModuleOp>());
    }
    add(Level::Threads, createRepeatItems(), createLowerChannels(),
        createDistribute());
  } else {
    add(Level::Threads, createRepeatItems(), createLowerToLoops());
  }
  switch (target->getFlavor()) {
  case Target::Host:
    add(Level::LLVM, createConvertToHost());
    break;
  case Target::NVVM:
    add(Level::LLVM, createConvertToNVVM());
    break;
  case Target::ROCDL:
    add(Level::LLVM, createConvertToROCDL());
    break;
  }
  ResumablePass::chain(&passes, first, target->getName());
  ResumablePass::chain(ofKernels, 0, target->getName());
  return llvm::Error::success();
}

namespace {

struct LowerOptions : PassPipelineOptions<LowerOptions> {
  Option<std::string> target{*this, "target",
                             llvm::cl::desc("The chip to compile for")};
  Option<std::string> schedule{
      *this, "schedule", llvm::cl::desc("The preset for ops that name none")};
  ListOption<std::string> presets{*this, "presets",
                                  llvm::cl::desc("Files of further presets")};
  Option<bool> batchInvariant{*this, "batch-invariant",
                              llvm::cl::desc("Make every op batch-invariant")};
  Option<Level> level{
      *this, "to", llvm::cl::desc("The level to stop at"),
      llvm::cl::init(Level::LLVM),
      llvm::cl::values(
          clEnumValN(Level::Tiles, "tiles", "Sequential, in stages"),
          clEnumValN(Level::Roles, "roles", "Concurrent, with channels"),
          clEnumValN(Level::Placed, "placed", "With layouts and offsets"),
          clEnumValN(Level::Threads, "threads", "One thread's code"),
          clEnumValN(Level::LLVM, "llvm", "In the LLVM dialect"))};
};

} // namespace

void registerPasses() {
  registerMlacPasses();
  registerPassPipeline(
      "mla-lower", "Lowers mla ops for a target",
      [](OpPassManager &passes, StringRef text, auto reportError) {
        LowerOptions options;
        if (failed(options.parseFromString(text)))
          return failure();
        if (llvm::Error error =
                buildPipeline(passes,
                              {{options.target, options.schedule,
                                llvm::to_vector(*options.presets)},
                               {options.batchInvariant}},
                              options.level))
          return reportError(llvm::toString(std::move(error)));
        return success();
      },
      [](auto describe) { describe(LowerOptions()); });
}

} // namespace mlac
