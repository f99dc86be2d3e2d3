#include "lib/Target/CPU/HostCode.h"

#include "lib/Target/CPU/HostBuiltins.h"
#include "lib/Target/Tools.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"

using namespace llvm;

namespace {

/// The extensions come as a set, so that there are two kinds of x86 object and
/// not one for each processor.
std::vector<std::string> selectFeatures() {
  std::vector<std::string> features = {"avx2", "fma", "f16c"};
  StringMap<bool> host = sys::getHostCPUFeatures();
  if (all_of(features, [&](StringRef name) { return host.lookup(name); }))
    return features;
  return {};
}

Expected<std::unique_ptr<TargetMachine>>
createMachine(ArrayRef<std::string> features, CodeGenOptLevel level) {
  mlac::initializeBackEnds();
  Triple triple(sys::getProcessTriple());
  std::string problem;
  const Target *target = TargetRegistry::lookupTarget(triple, problem);
  if (!target)
    return createStringError(problem);

  SubtargetFeatures enabled;
  for (StringRef feature : features)
    enabled.AddFeature(feature);
  TargetOptions options;
  options.FunctionSections = true;
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, triple.isX86() ? "x86-64" : "generic", enabled.getString(),
      options, Reloc::PIC_, std::nullopt, level));
}

void retarget(Module &module, const TargetMachine &machine) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  for (Function &function : module) {
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
    if (!function.isDeclaration())
      function.addFnAttr("tune-cpu", "generic");
  }
}

void optimize(Module &module, TargetMachine &machine, unsigned optLevel) {
  const OptimizationLevel levels[] = {
      OptimizationLevel::O0, OptimizationLevel::O1, OptimizationLevel::O2,
      OptimizationLevel::O3};
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.SLPVectorization = optLevel >= 2;

  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  builder.buildPerModuleDefaultPipeline(levels[optLevel]).run(module, modules);
}

Error writeObject(Module &module, TargetMachine &machine, unsigned optLevel,
                  StringRef path) {
  SmallString<0> bytes;
  raw_svector_ostream stream(bytes);
  legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr,
                                  CodeGenFileType::ObjectFile))
    return createStringError("LLVM cannot write object files for this host");
  if (Error error = mlac::catchErrors(module.getContext(), [&] {
        retarget(module, machine);
        optimize(module, machine, optLevel);
        passes.run(module);
      }))
    return createStringError("cannot generate host code: " +
                             toString(std::move(error)));
  return mlac::writeFile(path, bytes);
}

/// Back ends name their support routines with two underscores; no function of
/// libc or libm that they call is named so.
Error checkImports(MemoryBufferRef library) {
  auto file = object::ObjectFile::createELFObjectFile(library);
  if (!file)
    return file.takeError();
  for (object::ELFSymbolRef symbol :
       cast<object::ELFObjectFileBase>(**file).getDynamicSymbolIterators()) {
    StringRef name = cantFail(symbol.getName());
    if (name.starts_with("__") &&
        cantFail(symbol.getFlags()) & object::SymbolRef::SF_Undefined)
      return createStringError("host code needs '" + name +
                               "', which neither libc nor libm has");
  }
  return Error::success();
}

Expected<std::string> buildIn(const mlac::ScratchFolder &folder, Module &module,
                              TargetMachine &machine, unsigned optLevel) {
  std::string code = folder / "code.o";
  std::string builtins = folder / "builtins.o";
  std::string libm = folder / "libm.so";
  std::string output = folder / "code.so";

  if (Error error = writeObject(module, machine, optLevel, code))
    return error;
  if (Error error = writeObject(*mlac::createHostBuiltins(module.getContext()),
                                machine, /*optLevel=*/0, builtins))
    return error;

  // A stand-in that exports nothing records the dependency on libm, and through
  // it on libc, without a search for this machine's copy.
  if (Error error = mlac::linkSharedObject(
          {"-soname=libm.so.6", builtins.c_str(), "-o", libm.c_str()}))
    return error;
  if (Error error = mlac::linkSharedObject(
          {code.c_str(), builtins.c_str(), libm.c_str(), "-o", output.c_str()}))
    return error;

  Expected<std::string> library = mlac::readFile(output);
  if (!library)
    return library;
  if (Error error = checkImports({*library, output}))
    return error;
  return library;
}

} // namespace

Expected<mlac::SharedObject> mlac::emitSharedObject(Module &module,
                                                    unsigned optLevel) {
  std::optional<CodeGenOptLevel> level =
      CodeGenOpt::getLevel(static_cast<int>(optLevel));
  if (!level)
    return createStringError("optimisation level %u is not 0 to 3", optLevel);

  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(module, &stream))
    return createStringError("invalid LLVM IR: " + StringRef(problems).trim());

  std::vector<std::string> features = selectFeatures();
  auto machine = createMachine(features, *level);
  if (!machine)
    return machine.takeError();

  Expected<mlac::ScratchFolder> folder = mlac::ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  Expected<std::string> bytes = buildIn(*folder, module, **machine, optLevel);
  if (!bytes)
    return bytes.takeError();
  return SharedObject{std::move(*bytes), std::move(features)};
}
