// Helpers for tests that compile LLVM IR and call the result.

#ifndef MLAC_TEST_UNIT_LOADEDOBJECT_H
#define MLAC_TEST_UNIT_LOADEDOBJECT_H

#include "lib/Target/CPU/HostCode.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/Support/SourceMgr.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

namespace mlac::test {

inline std::unique_ptr<llvm::Module> parseIR(llvm::StringRef text,
                                             llvm::LLVMContext &context) {
  llvm::SMDiagnostic diagnostic;
  auto module = llvm::parseAssemblyString(text, diagnostic, context);
  if (!module) {
    diagnostic.print("test", llvm::errs());
    llvm::reportFatalUsageError("the test's IR does not parse");
  }
  return module;
}

class LoadedObject {
public:
  explicit LoadedObject(llvm::Expected<SharedObject> object)
      : file(memfd_create("test", 0)) {
    if (!object)
      llvm::reportFatalUsageError(object.takeError());
    llvm::raw_fd_ostream(file, /*shouldClose=*/false) << object->bytes;
    handle =
        dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
    if (!handle)
      llvm::reportFatalUsageError(dlerror());
  }
  LoadedObject(const LoadedObject &) = delete;
  LoadedObject &operator=(const LoadedObject &) = delete;
  ~LoadedObject() {
    dlclose(handle);
    close(file);
  }

  void *getHandle() const { return handle; }

  template <typename Signature>
  Signature *lookup(const char *name) const {
    return reinterpret_cast<Signature *>(dlsym(handle, name));
  }

private:
  int file;
  void *handle;
};

} // namespace mlac::test

#endif // MLAC_TEST_UNIT_LOADEDOBJECT_H
