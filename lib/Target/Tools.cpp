#include "lib/Target/Tools.h"

#include "lld/Common/Driver.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

using namespace llvm;

static thread_local bool isLinking = false;

/// lld calls cl::ResetAllOptionOccurrences, which would put the process's
/// command-line options back to their defaults. `--wrap` sends it here.
void keepOptions() asm("__wrap__ZN4llvm2cl25ResetAllOptionOccurrencesEv");
void resetOptions() asm("__real__ZN4llvm2cl25ResetAllOptionOccurrencesEv");
void keepOptions() {
  if (!isLinking)
    resetOptions();
}

namespace mlac {

void initializeBackEnds() {
  static std::once_flag once;
  std::call_once(once, [] {
    InitializeAllTargets();
    InitializeAllTargetMCs();
    InitializeAllAsmPrinters();
    InitializeAllAsmParsers();
  });
}

namespace {

struct ErrorCollector : DiagnosticHandler {
  explicit ErrorCollector(std::string &errors) : stream(errors) {}

  bool handleDiagnostics(const DiagnosticInfo &info) override {
    if (info.getSeverity() == DS_Error) {
      DiagnosticPrinterRawOStream printer(stream);
      info.print(printer);
    }
    return true;
  }

  raw_string_ostream stream;
};

} // namespace

Error catchErrors(LLVMContext &context, function_ref<void()> work) {
  std::string errors;
  std::unique_ptr<DiagnosticHandler> previous = context.getDiagnosticHandler();
  context.setDiagnosticHandler(std::make_unique<ErrorCollector>(errors));
  work();
  context.setDiagnosticHandler(std::move(previous));
  return errors.empty() ? Error::success() : createStringError(errors);
}

Expected<ScratchFolder> ScratchFolder::create() {
  SmallString<128> path;
  if (std::error_code code = sys::fs::createUniqueDirectory("mlac", path))
    return createStringError(code, "cannot create a temporary directory: " +
                                       code.message());
  return ScratchFolder(std::string(path));
}

ScratchFolder::~ScratchFolder() {
  if (!path.empty())
    std::ignore = sys::fs::remove_directories(path);
}

Expected<std::string> readFile(StringRef path) {
  ErrorOr<std::unique_ptr<MemoryBuffer>> file = MemoryBuffer::getFile(path);
  if (!file)
    return createFileError(path, file.getError());
  return (*file)->getBuffer().str();
}

Error writeFile(StringRef path, StringRef contents) {
  std::error_code code;
  raw_fd_ostream file(path, code);
  if (!code) {
    file << contents;
    file.close();
    code = file.error();
    // An error left on the stream ends the process.
    file.clear_error();
  }
  return code ? createStringError(code, "cannot write '" + path +
                                            "': " + code.message())
              : Error::success();
}

Error linkSharedObject(std::initializer_list<const char *> operands) {
  SmallVector<const char *> arguments = {"ld.lld", "-shared", "--threads=1",
                                         "--gc-sections", "-Bsymbolic"};
  arguments.append(operands);

  // lld keeps its state in globals.
  static std::mutex mutex;
  static bool usable = true;
  std::scoped_lock lock(mutex);
  if (!usable)
    return createStringError("the linker failed earlier and cannot run again");

  SaveAndRestore linking(isLinking, true);
  // `--threads` sets this for the whole process.
  SaveAndRestore threads(parallel::strategy);
  std::string log;
  raw_string_ostream stream(log);
  lld::Result result =
      lld::lldMain(arguments, stream, stream, {{lld::Gnu, &lld::elf::link}});
  usable = result.canRunAgain;
  if (result.retCode != 0)
    return createStringError("cannot link: " + StringRef(log).trim());
  return Error::success();
}

} // namespace mlac
