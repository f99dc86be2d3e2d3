// From LLVM IR to PTX, and through ptxas to machine code.

#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "lib/Target/Tools.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace mlac::nvidia {

static void configureBackEnd() {
  static std::once_flag once;
  std::call_once(once, [] {
    // Shared addresses fit 32 bits. LLVM has only this global way to say so.
    cl::getRegisteredOptions()["nvptx-short-ptr"]->addOccurrence(0, "", "true");
  });
}

Error NvidiaTarget::optimize(Module &module) const {
  configureBackEnd();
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

/// Returns what it printed.
static Expected<std::string> runPtxas(const ScratchFolder &folder,
                                      ArrayRef<StringRef> options) {
  std::string ptxas = findPtxas(), logPath = folder / "log", failure;
  if (ptxas.empty())
    return createStringError(
        "machine code for NVIDIA GPUs needs ptxas, from the CUDA toolkit or "
        "the nvidia-cuda-nvcc wheel; name it in MLAC_PTXAS, or pass --ptx to "
        "leave that step to the driver");
  SmallVector<StringRef> command{ptxas};
  append_range(command, options);
  int status = sys::ExecuteAndWait(
      ptxas, command, std::nullopt,
      {StringRef(""), StringRef(logPath), StringRef(logPath)},
      /*SecondsToWait=*/0, /*MemoryLimit=*/0, &failure);
  if (status < 0)
    return createStringError("cannot run ptxas at '" + ptxas + "': " + failure);
  Expected<std::string> log = readFile(logPath);
  if (log && status > 0)
    return createStringError("'" + ptxas + "' failed:\n" + *log);
  return log;
}

/// Any driver of ptxas's major version loads its code.
static Expected<VersionTuple> findDriver(const ScratchFolder &folder) {
  Expected<std::string> text = runPtxas(folder, {"--version"});
  if (!text)
    return text.takeError();
  unsigned major = 0;
  if (StringRef(*text).split("release ").second.consumeInteger(10, major))
    return createStringError("ptxas --version names no release:\n" + *text);
  return VersionTuple(major, 0);
}

bool NvidiaTarget::canEmitObject() const { return !findPtxas().empty(); }

Expected<CodeObject> NvidiaTarget::emitPortable(Module &module) const {
  CodeObject object{.kind = "ptx", .driver = ptxDriver};
  if (Error error = emitAssembly(module).moveInto(object.bytes))
    return error;
  return object;
}

Expected<CodeObject> NvidiaTarget::emitObject(Module &module) const {
  Expected<std::string> ptx = emitAssembly(module);
  if (!ptx)
    return ptx.takeError();
  Expected<ScratchFolder> folder = ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  std::string input = *folder / "kernel.ptx", output = *folder / "kernel.cubin";
  if (Error error = writeFile(input, *ptx))
    return error;
  Expected<std::string> log =
      runPtxas(*folder, {"-v", "--gpu-name", getName(), input, "-o", output});
  if (!log)
    return log.takeError();

  CodeObject object{"cubin"};
  if (Error error = readFile(output).moveInto(object.bytes))
    return error;
  if (Error error = findDriver(*folder).moveInto(object.driver))
    return error;
  readLog(*log, object);
  return object;
}

} // namespace mlac::nvidia
