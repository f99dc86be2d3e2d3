#include "runtime/Host/SharedLibrary.h"

#include "runtime/Error.h"

#include <cerrno>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

using namespace mlac::runtime;

bool mlac::runtime::hasFeature(std::string_view feature) {
#ifdef __x86_64__
  // The builtin takes only literals.
#define MLAC_FEATURE(name)                                                     \
  if (feature == (name))                                                       \
    return __builtin_cpu_supports(name);
  MLAC_FEATURE("avx")
  MLAC_FEATURE("avx2")
  MLAC_FEATURE("f16c")
  MLAC_FEATURE("fma")
#undef MLAC_FEATURE
#endif
  return false;
}

namespace {
/// A file in memory: it needs no writable folder and leaves nothing behind.
struct MemoryFile {
  MemoryFile() = default;
  MemoryFile(const MemoryFile &) = delete;
  ~MemoryFile() { close(descriptor); }

  int descriptor = memfd_create("mlac", MFD_CLOEXEC);
};
} // namespace

[[noreturn]] static void failToStage() {
  fail(MLAC_ERROR_SYSTEM, "cannot hold host code in a memory file: ",
       std::generic_category().message(errno));
}

/// dlopen returns any loaded library of the same path, and descriptor numbers
/// are reused. So the path spells the file's inode number in no-op segments.
static std::string getUniquePath(const MemoryFile &file) {
  struct stat status{};
  if (fstat(file.descriptor, &status) != 0)
    failToStage();
  std::string path = "/proc/self/fd/";
  for (ino_t bits = status.st_ino; bits != 0; bits >>= 1)
    path += (bits & 1) != 0 ? "./" : "/";
  return path + std::to_string(file.descriptor);
}

SharedLibrary::SharedLibrary(const CodeObject &object) {
  std::string missing;
  for (const std::string &feature : object.features)
    if (!hasFeature(feature))
      appendItem(missing, feature);
  if (!missing.empty())
    fail(MLAC_ERROR_NOT_FOUND, "the ", object.target,
         " code needs processor features that this machine lacks: ", missing);

  MemoryFile file;
  if (file.descriptor < 0)
    failToStage();
  for (std::string_view rest = object.bytes; !rest.empty();) {
    ssize_t written = write(file.descriptor, rest.data(), rest.size());
    if (written < 0)
      failToStage();
    rest.remove_prefix(written);
  }
  handle = dlopen(getUniquePath(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    fail(MLAC_ERROR_BUNDLE, "cannot load the ", object.target,
         " code: ", dlerror());
}

SharedLibrary::~SharedLibrary() { dlclose(handle); }

void *SharedLibrary::getSymbol(const std::string &name) const {
  void *symbol = dlsym(handle, name.c_str());
  if (!symbol)
    fail(MLAC_ERROR_BUNDLE, "the code has no kernel '", name, "'");
  return symbol;
}
