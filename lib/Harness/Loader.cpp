#include "lib/Harness/Loader.h"

#include "lib/Compiler/Compiler.h"
#include "lib/Compiler/Plans.h"
#include "lib/Harness/Call.h"
#include "lib/Target/NVIDIA/Ptxas.h"

using namespace mlir;

namespace mlac::run {

constexpr StringLiteral kHostTarget = "cpu";
constexpr mlac_device kHost{MLAC_HOST, 0};

static Expected<std::string> chooseFunction(const SetVector<StringRef> &names,
                                            StringRef wanted) {
  if (names.contains(wanted))
    return wanted.str();
  if (names.empty())
    return makeError("there is no function to run");
  if (!wanted.empty())
    return makeError("there is no function '{0}', only {1}", wanted,
                     llvm::join(names, ", "));
  if (names.size() > 1)
    return makeError("choose one of {0} with --function",
                     llvm::join(names, ", "));
  return names.front().str();
}

static Expected<Bundle> openFile(const std::string &path) {
  mlac_bundle *bundle = nullptr;
  if (Error error = toError(mlac_bundle_open(path.c_str(), &bundle)))
    return error;
  return Bundle(bundle);
}

static Expected<Bundle> openBytes(StringRef bytes) {
  mlac_bundle *bundle = nullptr;
  if (Error error =
          toError(mlac_bundle_open_memory(bytes.data(), bytes.size(), &bundle)))
    return error;
  return Bundle(bundle);
}

/// The first GPU of each vendor, unless the host is asked for.
static SmallVector<mlac_device> findGpus(StringRef target) {
  SmallVector<mlac_device> gpus;
  for (mlac_device_kind kind : {MLAC_CUDA, MLAC_HIP})
    if (target != kHostTarget && mlac_device_count(kind) > 0)
      gpus.push_back({kind, 0});
  return gpus;
}

static Error checkSimulated(StringRef target) {
  if (target.empty() || target == kHostTarget)
    return makeError("--simulate needs a GPU's --target");
  return Error::success();
}

/// Loads on the first of `devices` that the bundle has code for.
static Expected<Loaded> load(Bundle bundle, const std::string &name,
                             const std::string &target,
                             ArrayRef<mlac_device> devices) {
  SmallVector<std::string> reasons;
  for (mlac_device device : devices) {
    const mlac_callable *callable = nullptr;
    mlac_status status =
        mlac_load(bundle.get(), name.c_str(), device,
                  target.empty() ? nullptr : target.c_str(), &callable);
    if (status == MLAC_OK)
      return Loaded{std::move(bundle), callable, device};
    if (status != MLAC_ERROR_NOT_FOUND)
      return toError(status);
    reasons.push_back(mlac_last_error());
  }
  return makeError("{0}", llvm::join(reasons, "\n"));
}

Expected<Loaded> loadFromBundle(const std::string &path,
                                const LoadOptions &options) {
  if (options.traceNames)
    return makeError(
        "--trace needs a .mlir file; a bundle is compiled already");
  if (!options.schedule.empty() || !options.presetFiles.empty())
    return makeError("--schedule and --presets need a .mlir file; a bundle is "
                     "compiled already");
  Expected<Bundle> bundle = openFile(path);
  if (!bundle)
    return bundle.takeError();
  SetVector<StringRef> names;
  for (size_t index : llvm::seq(mlac_bundle_function_count(bundle->get())))
    names.insert(
        mlac_function_name(mlac_bundle_function(bundle->get(), index)));
  Expected<std::string> name = chooseFunction(names, options.function);
  if (!name)
    return name.takeError();

  SmallVector<mlac_device> devices;
  if (!options.simulate)
    devices = findGpus(options.target);
  else if (Error error = checkSimulated(options.target))
    return error;
  devices.push_back(kHost);
  return load(std::move(*bundle), *name, options.target, devices);
}

bool Place::isSimulated() const {
  return device.kind == kHost.kind && target != kHostTarget;
}

/// A GPU that can run `wanted`, or any target if that is empty; else the host.
static Expected<Place> chooseDevice(const std::string &wanted) {
  for (mlac_device gpu : findGpus(wanted)) {
    // Without a ptxas that runs, the driver compiles.
    llvm::VersionTuple ptxas =
        llvm::expectedToOptional(nvidia::getPtxasVersion())
            .value_or(llvm::VersionTuple());
    const char *target = nullptr, *kind = nullptr;
    mlac_status status = mlac_device_code(
        gpu, wanted.empty() ? nullptr : wanted.c_str(),
        static_cast<int32_t>(ptxas.getMajor()),
        static_cast<int32_t>(ptxas.getMinor().value_or(0)), &target, &kind);
    if (status == MLAC_OK)
      return Place{gpu, target, StringRef(kind) == "ptx"};
    if (status != MLAC_ERROR_NOT_FOUND)
      return toError(status);
  }
  return Place{kHost, wanted.empty() ? kHostTarget.str() : wanted};
}

Expected<Place> choosePlace(const LoadOptions &options) {
  // The simulator needs no driver.
  Expected<Place> place = options.simulate && !options.target.empty()
                              ? Place{kHost, options.target}
                              : chooseDevice(options.target);
  if (!place || !options.simulate)
    return place;
  if (Error error = checkSimulated(place->target))
    return error;
  return Place{kHost, place->target};
}

Expected<OwningOpRef<ModuleOp>> isolateFunction(ModuleOp program,
                                                StringRef wanted) {
  SetVector<StringRef> names;
  for (auto function : program.getOps<func::FuncOp>())
    names.insert(function.getName());
  Expected<std::string> name = chooseFunction(names, wanted);
  if (!name)
    return name.takeError();

  OwningOpRef<ModuleOp> alone = program.clone();
  auto kept = alone->lookupSymbol<func::FuncOp>(*name);
  SetVector<Operation *> others;
  for (auto function : alone->getOps<func::FuncOp>()) {
    if (function != kept)
      others.insert(function);
    if (ModuleOp kernels = getKernelModule(function);
        kernels && kernels != getKernelModule(kept))
      others.insert(kernels);
  }
  for (Operation *other : others)
    other->erase();
  return alone;
}

Expected<Loaded> loadFromProgram(ModuleOp program, const LoadOptions &options) {
  OwningOpRef<ModuleOp> alone;
  if (Error error = isolateFunction(program, options.function).moveInto(alone))
    return error;
  std::string name = (*alone->getOps<func::FuncOp>().begin()).getName().str();
  LoadOptions wanted = options;
  if (wanted.target.empty())
    wanted.target = getLoweredTarget(*alone);
  Expected<Place> place = choosePlace(wanted);
  if (!place)
    return place.takeError();
  if (options.traceNames && place->target == kHostTarget)
    return makeError("--trace needs a GPU, or a GPU's --target to simulate");
  FailureOr<std::string> bytes =
      compileToBundle(*alone, {.targets = {place->target},
                               .schedule = options.schedule,
                               .presetFiles = options.presetFiles,
                               .simulate = place->device.kind == kHost.kind,
                               .keepPtx = place->needsPtx,
                               .traceNames = options.traceNames});
  if (failed(bytes))
    return makeError("cannot compile '{0}' for {1}", name, place->target);
  Expected<Bundle> bundle = openBytes(*bytes);
  if (!bundle)
    return bundle.takeError();
  return load(std::move(*bundle), name, place->target, place->device);
}

} // namespace mlac::run
