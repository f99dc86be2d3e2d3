#include "lib/Target/Tools.h"

#include "lld/Common/Driver.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

using namespace llvm;

namespace mlac {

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
