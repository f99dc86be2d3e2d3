// From LLVM IR to PTX, and through ptxas to machine code.

#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "lib/Target/NVIDIA/Ptxas.h"
#include "lib/Target/Tools.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace mlac::nvidia {

Error NvidiaTarget::optimize(Module &module) const {
  return backEnd.optimize(module);
}

Expected<std::string> NvidiaTarget::emitAssembly(Module &module) const {
  return backEnd.emit(module, CodeGenFileType::AssemblyFile);
}

/// Takes resources and warnings from what `ptxas -v` printed.
static void readLog(StringRef log, CodeObject &object) {
  Regex entry("Compiling entry function '([^']*)'");
  Regex spills("([0-9]+) bytes spill stores"), registers("Used ([0-9]+) reg");
  StringRef kernel;
  for (StringRef line : split(log, '\n')) {
    SmallVector<StringRef, 2> found;
    if (entry.match(line, &found))
      kernel = found[1];
    else if (spills.match(line, &found))
      to_integer(found[1], object.resources[kernel].spilledBytes);
    else if (registers.match(line, &found))
      to_integer(found[1], object.resources[kernel].registers);
    // Notices in this range say that asynchronous code was serialised.
    else if (line.contains("(C75") || line.contains("warning"))
      object.warnings.push_back(line.trim().str());
  }
}

Expected<CodeObject> NvidiaTarget::emitPortable(Module &module) const {
  CodeObject object{.kind = "ptx", .driver = ptxDriver};
  if (Error error = emitAssembly(module).moveInto(object.bytes))
    return error;
  return object;
}

Expected<CodeObject> NvidiaTarget::emitObject(Module &module) const {
  Expected<VersionTuple> version = getPtxasVersion();
  if (!version)
    return version.takeError();
  if (*version < ptxDriver)
    return emitPortable(module);
  Expected<std::string> ptx = emitAssembly(module);
  if (!ptx)
    return ptx.takeError();
  Expected<ScratchFolder> folder = ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  std::string input = *folder / "kernel.ptx", output = *folder / "kernel.cubin";
  if (Error error = writeFile(input, *ptx))
    return error;
  SmallVector<StringRef> options{"-v", "--gpu-name", getName()};
  // Assembles kernels on all cores, and gives the same code.
  if (*version >= VersionTuple(12, 8))
    options.append({"--split-compile", "0"});
  if (module.getNamedMetadata("llvm.dbg.cu"))
    options.push_back("--generate-line-info");
  options.append({input, "-o", output});
  Expected<std::string> log = runPtxas(options);
  if (!log)
    return log.takeError();

  // Any driver of ptxas's major version loads its code.
  CodeObject object{.kind = "cubin",
                    .driver = VersionTuple(version->getMajor(), 0)};
  if (Error error = readFile(output).moveInto(object.bytes))
    return error;
  readLog(*log, object);
  return object;
}

} // namespace mlac::nvidia
