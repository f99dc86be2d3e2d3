#include "lib/Target/NVIDIA/Ptxas.h"

#include "lib/Target/Tools.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace mlac::nvidia {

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

Expected<std::string> runPtxas(ArrayRef<StringRef> options) {
  std::string ptxas = findPtxas();
  if (ptxas.empty())
    return createStringError(
        "machine code for NVIDIA GPUs needs ptxas, from the CUDA toolkit or "
        "the nvidia-cuda-nvcc wheel; name it in MLAC_PTXAS, or pass --ptx to "
        "leave that step to the driver");
  Expected<ScratchFolder> folder = ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  std::string logPath = *folder / "log", failure;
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

Expected<VersionTuple> getPtxasVersion() {
  Expected<std::string> text = runPtxas({"--version"});
  if (!text)
    return text.takeError();
  VersionTuple version;
  if (version.tryParse(
          StringRef(*text).split("release ").second.take_while([](char c) {
            return c == '.' || isDigit(c);
          })))
    return createStringError("ptxas --version names no release:\n" + *text);
  return version;
}

} // namespace mlac::nvidia
