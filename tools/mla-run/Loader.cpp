#include "tools/mla-run/Loader.h"

#include "lib/Compiler/Compiler.h"
#include "lib/Target/Target.h"
#include "tools/mla-run/Call.h"

using namespace mlir;

namespace mlac::run {

constexpr StringLiteral kHostTarget = "cpu";
constexpr mlac_device kHost{MLAC_HOST, 0}, kGPU{MLAC_CUDA, 0};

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

/// Loads on the GPU if it can run `target`, and else on the host.
static Expected<Loaded>
load(const std::string &name, const std::string &target, bool simulate,
     function_ref<Expected<Bundle>(mlac_device)> getBundle) {
  if (simulate && (target.empty() || target == kHostTarget))
    return makeError("--simulate needs a GPU's --target");
  bool tryGPU =
      !simulate && target != kHostTarget && mlac_device_count(kGPU.kind) > 0;

  Loaded loaded{nullptr, nullptr, tryGPU ? kGPU : kHost};
  for (;; loaded.device = kHost) {
    if (Error error = getBundle(loaded.device).moveInto(loaded.bundle))
      return error;
    mlac_status status =
        mlac_load(loaded.bundle.get(), name.c_str(), loaded.device,
                  target.empty() ? nullptr : target.c_str(), &loaded.callable);
    if (status == MLAC_OK)
      return loaded;
    if (status != MLAC_ERROR_NOT_FOUND || loaded.device.kind == kHost.kind)
      return toError(status);
  }
}

Expected<Loaded> loadFromBundle(const std::string &path,
                                const LoadOptions &options) {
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
  return load(*name, options.target, options.simulate,
              [&](mlac_device) { return openFile(path); });
}

static std::string getDefaultTarget() {
  const char *target = nullptr;
  bool usable = mlac_device_target(kGPU, &target) == MLAC_OK &&
                !llvm::errorToBool(Target::lookup(target).takeError());
  return usable ? target : kHostTarget.str();
}

Expected<Loaded> loadFromProgram(ModuleOp program, const LoadOptions &options) {
  SetVector<StringRef> names;
  for (auto function : program.getOps<func::FuncOp>())
    names.insert(function.getName());
  Expected<std::string> name = chooseFunction(names, options.function);
  if (!name)
    return name.takeError();

  OwningOpRef<ModuleOp> alone = program.clone();
  for (auto function :
       llvm::make_early_inc_range(alone->getOps<func::FuncOp>()))
    if (function.getName() != *name)
      function.erase();

  std::string target =
      options.target.empty() ? getDefaultTarget() : options.target;
  auto compile = [&](mlac_device device) -> Expected<Bundle> {
    FailureOr<std::string> bytes =
        compileToBundle(*alone, {.targets = {target},
                                 .schedule = options.schedule,
                                 .presetFiles = options.presetFiles,
                                 .simulate = device.kind == kHost.kind});
    if (failed(bytes))
      return makeError("cannot compile '{0}' for {1}", *name, target);
    return openBytes(*bytes);
  };
  return load(*name, target, options.simulate, compile);
}

} // namespace mlac::run
