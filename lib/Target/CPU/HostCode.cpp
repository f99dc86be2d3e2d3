#include "lib/Target/CPU/HostCode.h"

#include "lib/Target/BackEnd.h"
#include "lib/Target/CPU/HostBuiltins.h"
#include "lib/Target/Tools.h"

#include "llvm/IR/Verifier.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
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

mlac::BackEnd describeHost(ArrayRef<std::string> features,
                           CodeGenOptLevel level) {
  Triple triple(sys::getProcessTriple());
  SubtargetFeatures enabled;
  for (StringRef feature : features)
    enabled.AddFeature(feature);
  return {.triple = triple.str(),
          .processor = triple.isX86() ? "x86-64" : "generic",
          .features = enabled.getString(),
          .pipeline = formatv("default<O{0}>", static_cast<int>(level)),
          .level = level,
          .separatesFunctions = true};
}

Error writeObject(Module &module, const mlac::BackEnd &host, StringRef path) {
  for (Function &function : module) {
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
    if (!function.isDeclaration())
      function.addFnAttr("tune-cpu", "generic");
  }
  if (Error error = host.optimize(module))
    return error;
  Expected<std::string> bytes = host.emit(module, CodeGenFileType::ObjectFile);
  return bytes ? mlac::writeFile(path, *bytes) : bytes.takeError();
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
                              mlac::BackEnd host) {
  std::string code = folder / "code.o";
  std::string builtins = folder / "builtins.o";
  std::string libm = folder / "libm.so";
  std::string output = folder / "code.so";

  if (Error error = writeObject(module, host, code))
    return error;
  host.pipeline = "default<O0>";
  if (Error error = writeObject(*mlac::createHostBuiltins(module.getContext()),
                                host, builtins))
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
  Expected<mlac::ScratchFolder> folder = mlac::ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  Expected<std::string> bytes =
      buildIn(*folder, module, describeHost(features, *level));
  if (!bytes)
    return bytes.takeError();
  return SharedObject{std::move(*bytes), std::move(features)};
}
