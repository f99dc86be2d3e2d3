#include "lib/Compiler/Compiler.h"

#include "dialect/MLA/MLA.h"
#include "lib/Compiler/BundleWriter.h"
#include "lib/Compiler/Manifest.h"
#include "lib/Compiler/Plans.h"
#include "lib/Compiler/Report.h"
#include "lib/Compiler/UserSchedules.h"
#include "lib/Instrument/Retarget.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "passes/Passes.h"
#include "passes/Prepare/Program.h"
#include "llvm/ADT/StringSet.h"

#include <mutex>

using namespace mlir;

namespace mlac {

static SmallVector<StringRef> getTargets(ModuleOp program,
                                         const CompileOptions &options) {
  llvm::SetVector<StringRef> names(llvm::from_range, options.targets);
  if (StringRef own = getLoweredTarget(program); names.empty() && !own.empty())
    names.insert(own);
  return llvm::to_vector(names);
}

namespace {

/// One function, lowered for one target.
struct Unit {
  const Target *target;
  func::FuncOp plan;
  ModuleOp kernels;
  llvm::StringSet<> userSchedules;
  CodeObject code;
};

/// A program, lowered for each target.
struct Lowered {
  SmallVector<OwningOpRef<ModuleOp>> modules;
  std::vector<Unit> units;
};

/// Counts steps from any thread: two for each function and target.
class Progress {
public:
  Progress(ModuleOp program, const CompileOptions &options)
      : show(options.progress),
        total(2 * llvm::range_size(program.getOps<func::FuncOp>()) *
              getTargets(program, options).size()) {}

  void step() {
    std::scoped_lock lock(mutex);
    if (show)
      show(++done, total);
  }

private:
  const std::function<void(size_t, size_t)> &show;
  size_t total, done = 0;
  std::mutex mutex;
};

struct StepPass : PassWrapper<StepPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StepPass)

  explicit StepPass(Progress &progress) : progress(progress) {}
  void runOnOperation() override {
    progress.step();
    markAllAnalysesPreserved();
  }

  Progress &progress;
};

} // namespace

static LogicalResult report(Location loc, llvm::Error error) {
  return error ? emitError(loc, llvm::toString(std::move(error))) : success();
}

/// Tiling passes over what is not a program, but a bundle has no place for it.
static LogicalResult verifyContents(ModuleOp module) {
  auto functions = module.getOps<func::FuncOp>();
  DenseSet<Operation *> launched(llvm::from_range,
                                 llvm::map_range(functions, getKernelModule));
  for (Operation &op : *module.getBody()) {
    auto function = dyn_cast<func::FuncOp>(op);
    if (!function && !isa<tile::PresetOp>(op) && !launched.contains(&op))
      return op.emitOpError("cannot be compiled: a file holds functions and "
                            "presets, and the kernels that those launch");
    if (!function)
      continue;
    if (!isProgram(function) && !isPlan(function))
      return function.emitError() << "function '" << function.getName()
                                  << "' has no 'mla' op that computes anything";
    if (isPlan(function) && failed(verifyPlan(function)))
      return failure();
    if (!llvm::json::isUTF8(function.getName()))
      return function.emitError("a function's name must be UTF-8");
  }
  if (functions.empty())
    return emitError(module.getLoc(), "there is no function to compile");
  return success();
}

/// Refuses the options of passes that have already run.
static LogicalResult verifyOptions(ModuleOp module,
                                   const CompileOptions &options) {
  bool isTiled = llvm::any_of(module.getOps<func::FuncOp>(), isPlan);
  if (!isTiled && !module->hasAttr(tile::TileDialect::kAfterAttr))
    return success();
  if (options.batchInvariant)
    return emitError(module.getLoc(), "this module is already lowered, so it "
                                      "cannot be made batch-invariant");
  if ((isTiled || !getLoweredTarget(module).empty()) &&
      (!options.schedule.empty() || !options.presetFiles.empty()))
    return emitError(module.getLoc(), "this module already has its schedules, "
                                      "so it takes no schedule or presets");
  return success();
}

/// The passes skip a module whose `mla_tile.after` names none of them.
static LogicalResult verifyFinished(func::FuncOp plan) {
  ModuleOp kernels = getKernelModule(plan);
  if (kernels && kernels.getOps<tile::KernelOp>().empty() &&
      kernels.getOps<func::FuncOp>().empty())
    return success();
  ModuleOp module = kernels ? kernels : plan->getParentOfType<ModuleOp>();
  return emitError(module.getLoc())
         << "cannot resume after "
         << module->getAttr(tile::TileDialect::kAfterAttr)
         << ": that is not the last pass that ran on '" << plan.getName()
         << "' for this target";
}

static FailureOr<Lowered> lower(ModuleOp program, const CompileOptions &options,
                                Progress &progress) {
  Location nowhere = UnknownLoc::get(program.getContext());
  SmallVector<StringRef> targets = getTargets(program, options);
  if (targets.empty())
    return emitError(nowhere, "no target was given");
  if (failed(verifyContents(program)) ||
      failed(verifyOptions(program, options)))
    return failure();

  Lowered lowered;
  for (StringRef name : targets) {
    UserSchedules userSchedules;
    PassManager passes(program.getContext());
    recordUserSchedules(passes, options.schedule, userSchedules);
    if (failed(report(
            nowhere,
            buildPipeline(passes, {{name.str(), options.schedule,
                                    llvm::to_vector(options.presetFiles),
                                    /*explain=*/options.report != nullptr},
                                   {options.batchInvariant},
                                   options.traceNames != nullptr}))))
      return failure();
    // The simulator reports faults by source location.
    if (options.simulate)
      passes.nest<ModuleOp>().addPass(LLVM::createDIScopeForLLVMFuncOpPass());
    // With line tables, ptxas would make slow code for a debugger.
    else if (options.lineInfo)
      passes.nest<ModuleOp>().addPass(LLVM::createDIScopeForLLVMFuncOpPass(
          {LLVM::DIEmissionKind::DebugDirectivesOnly}));
    passes.nest<ModuleOp>().addPass(std::make_unique<StepPass>(progress));
    ModuleOp module = *lowered.modules.emplace_back(program.clone());
    if (failed(passes.run(module)))
      return failure();
    for (func::FuncOp plan : module.getOps<func::FuncOp>()) {
      if (failed(verifyFinished(plan)))
        return failure();
      lowered.units.push_back({&llvm::cantFail(Target::lookup(name)), plan,
                               getKernelModule(plan),
                               userSchedules.lookup(plan.getName())});
    }
  }
  return lowered;
}

/// Calls `emit` on each unit's optimised LLVM IR, in parallel.
static LogicalResult
emitUnits(MutableArrayRef<Unit> units, Progress &progress,
          function_ref<llvm::Error(Unit &, llvm::Module &)> emit) {
  return failableParallelForEach(
      units.front().plan.getContext(), units, [&](Unit &unit) {
        llvm::LLVMContext context;
        std::unique_ptr<llvm::Module> module =
            translateModuleToLLVMIR(unit.kernels, context, "mlac");
        Location loc = unit.plan.getLoc();
        if (!module || failed(report(loc, unit.target->optimize(*module))) ||
            failed(report(loc, emit(unit, *module))))
          return failure();
        progress.step();
        return success();
      });
}

/// Tells the simulator which kernels' stores to one place are no race.
static void markCollidingStores(ModuleOp kernels, llvm::Module &module) {
  for (auto kernel : kernels.getOps<LLVM::LLVMFuncOp>())
    if (kernel->hasAttr(tile::TileDialect::kCollidingStoresAttr))
      module.getFunction(kernel.getName())->addFnAttr(sim::kCollidingStores);
}

static llvm::Expected<CodeObject> emitObject(const Unit &unit,
                                             llvm::Module &module,
                                             const CompileOptions &options) {
  const Target &target = *unit.target;
  if (options.simulate && target.asGpu()) {
    markCollidingStores(unit.kernels, module);
    llvm::Expected<SharedObject> object = sim::buildForSimulator(module);
    if (!object)
      return object.takeError();
    return CodeObject{"simulated", std::move(object->bytes),
                      std::move(object->features)};
  }
  return options.keepPtx ? target.emitPortable(module)
                         : target.emitObject(module);
}

FailureOr<std::string> compileToBundle(ModuleOp program,
                                       const CompileOptions &options) {
  Progress progress(program, options);
  FailureOr<Lowered> lowered = lower(program, options, progress);
  if (failed(lowered) ||
      failed(emitUnits(
          lowered->units, progress, [&](Unit &unit, llvm::Module &module) {
            return emitObject(unit, module, options).moveInto(unit.code);
          })))
    return failure();

  BundleWriter bundle;
  Report table;
  DenseSet<const Target *> unassembled;
  for (Unit &unit : lowered->units) {
    FailureOr<llvm::json::Object> entry = describePlan(unit.plan);
    if (failed(entry))
      return failure();
    bundle.add(std::move(*entry), *unit.target, unit.code);
    if (unit.code.kind == "ptx" && !options.keepPtx &&
        unassembled.insert(unit.target).second)
      emitWarning(UnknownLoc::get(program.getContext()))
          << "'" << unit.target->getName() << "' needs CUDA "
          << unit.code.driver.getAsString()
          << ", but ptxas is older, so the bundle holds PTX for the driver to "
             "compile; name a newer ptxas in MLAC_PTXAS, or pass --ptx";
    if (auto names =
            unit.plan->getAttrOfType<ArrayAttr>(tile::TileDialect::kTraceAttr);
        names && options.traceNames)
      llvm::append_range(*options.traceNames,
                         llvm::map_range(names.getAsRange<StringAttr>(),
                                         std::mem_fn(&StringAttr::str)));
    warnOfSlowCode(unit.kernels, unit.code, unit.userSchedules);
    table.add(unit.plan.getName(), *unit.target, unit.kernels, unit.code);
  }
  if (options.report)
    table.print(*options.report);
  return std::move(bundle).finish();
}

FailureOr<std::string>
compileToText(ModuleOp program, const CompileOptions &options, StringRef form) {
  auto emit = [&](Unit &unit, llvm::Module &module) -> llvm::Error {
    if (form == "llvm") {
      llvm::raw_string_ostream(unit.code.bytes) << module;
      return llvm::Error::success();
    }
    if (form != unit.target->getAssemblyName())
      return llvm::createStringError("target '" + unit.target->getName() +
                                     "' cannot be written as " + form);
    return unit.target->emitAssembly(module).moveInto(unit.code.bytes);
  };
  Progress progress(program, options);
  FailureOr<Lowered> lowered = lower(program, options, progress);
  if (failed(lowered) || failed(emitUnits(lowered->units, progress, emit)))
    return failure();
  std::string text;
  for (const Unit &unit : lowered->units)
    text += unit.code.bytes;
  return text;
}

} // namespace mlac
