// From LLVM IR to PTX, and through ptxas to machine code.

#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "lib/Support/Source.h"
#include "lib/Target/Tools.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

namespace mlac::nvidia {

static void initializeBackEnd() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // Shared addresses fit 32 bits. LLVM has only this global way to say so.
    cl::getRegisteredOptions()["nvptx-short-ptr"]->addOccurrence(0, "", "true");
  });
}

Error NvidiaTarget::optimize(Module &module) const {
  initializeBackEnd();
  return backEnd.optimize(module);
}

Expected<std::string> NvidiaTarget::emitAssembly(Module &module) const {
  return backEnd.emit(module, CodeGenFileType::AssemblyFile);
}

/// Empty if there is none.
static std::string findPtxas() {
  if (std::optional<std::string> path = sys::Process::GetEnv("MLAC_PTXAS"))
    return *path;
  if (ErrorOr<std::string> path = sys::findProgramByName("ptxas"))
    return *path;
  std::string toolkit =
      sys::Process::GetEnv("CUDA_HOME").value_or("/usr/local/cuda") + "/bin";
  ErrorOr<std::string> path = sys::findProgramByName("ptxas", {toolkit});
  return path ? *path : "";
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

static Expected<CodeObject> assemble(StringRef ptxas, StringRef chip,
                                     StringRef ptx) {
  Expected<ScratchFolder> folder = ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  std::string input = *folder / "kernel.ptx", output = *folder / "kernel.cubin",
              logPath = *folder / "log";
  if (Error error = writeOutput(input, ptx))
    return error;

  std::string failure;
  int status = sys::ExecuteAndWait(
      ptxas, {ptxas, "-v", "--gpu-name", chip, input, "-o", output},
      std::nullopt, {StringRef(""), StringRef(logPath), StringRef(logPath)},
      /*SecondsToWait=*/0, /*MemoryLimit=*/0, &failure);
  if (status < 0)
    return createStringError("cannot run ptxas at '" + ptxas + "': " + failure);
  Expected<std::string> log = readFile(logPath);
  if (!log)
    return log.takeError();
  if (status > 0)
    return createStringError("'" + ptxas + "' failed:\n" + *log);

  CodeObject object{"cubin"};
  if (Error error = readFile(output).moveInto(object.bytes))
    return error;
  readLog(*log, object);
  return object;
}

Expected<CodeObject> NvidiaTarget::emitObject(Module &module) const {
  Expected<std::string> ptx = emitAssembly(module);
  if (!ptx)
    return ptx.takeError();
  std::string ptxas = findPtxas();
  if (ptxas.empty())
    return CodeObject{"ptx", std::move(*ptx)};
  return assemble(ptxas, getName(), *ptx);
}

} // namespace mlac::nvidia
