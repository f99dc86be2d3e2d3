// AMD GPUs, through HIP.

#include "runtime/GPU/GpuDevice.h"
#include "runtime/GPU/Hip.h"

#include <cstdlib>
#include <dlfcn.h>
#include <link.h>

using namespace mlac::runtime;
using namespace mlac::runtime::gpu;

/// The path of a HIP library that the process has loaded, or nothing. Wheels
/// bring their own and may rename it, so its soname cannot be asked for.
static std::string findLoadedLibrary() {
  const char *found = "";
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *result) -> int {
        std::string_view path = object->dlpi_name;
        if (!path.substr(path.rfind('/') + 1).starts_with("libamdhip64"))
          return 0;
        *static_cast<const char **>(result) = object->dlpi_name;
        return 1;
      },
      static_cast<void *>(&found));
  return found;
}

/// Streams and memory mean nothing to a second copy of HIP, so the process's
/// own comes first.
static void *openLibrary() {
  constexpr int kMode = RTLD_NOW | RTLD_LOCAL;
  if (std::string loaded = findLoadedLibrary(); !loaded.empty())
    return dlopen(loaded.c_str(), kMode);

  const char *root = std::getenv("ROCM_PATH");
  std::string installed = concat(root ? root : "/opt/rocm", "/lib/");
  std::string reasons;
  for (const std::string &folder : {std::string(), installed})
    for (const char *name : {"libamdhip64.so.7", "libamdhip64.so.6"}) {
      if (void *library = dlopen((folder + name).c_str(), kMode))
        return library;
      reasons += concat("\n  ", dlerror());
    }
  fail(MLAC_ERROR_DEVICE,
       "cannot open the HIP library; install ROCm 6 or 7, or set ROCM_PATH:",
       reasons);
}

namespace {

struct HipDriver final : Driver {
  HipDriver() : Driver(openLibrary(), "the HIP library") {
#define MLAC_RESOLVE(name, symbol, ...) resolve(#symbol, name);
#define MLAC_RESOLVE_COMMON(name, cuda, hip, ...) resolve(#hip, name);
    MLAC_GPU_FUNCTIONS(MLAC_RESOLVE_COMMON)
    MLAC_HIP_FUNCTIONS(MLAC_RESOLVE)
  }

#define MLAC_DECLARE(name, symbol, type) std::add_pointer_t<type> name;
  MLAC_HIP_FUNCTIONS(MLAC_DECLARE)

  std::string describe(Result result) const override {
    // Or PyTorch would find the error after its next launch, and blame that.
    takeLastError();
    return concat(getErrorName(result), " (", getErrorString(result), ")");
  }
};

class HipDevice final : public GpuDevice {
public:
  HipDevice(const HipDriver &driver, int ordinal)
      : driver(driver), ordinal(ordinal) {
    driver.check(driver.getProperties(&properties, ordinal), "query GPU ",
                 ordinal);
  }

  const Driver &getDriver() const override { return driver; }
  int getProcessorCount() const override { return properties.processors; }
  int64_t getSharedBytes() const override {
    return static_cast<int64_t>(properties.sharedBytesPerBlock);
  }
  Version getDriverVersion() const override {
    return driver.findVersion(10'000'000, 100'000);
  }

  /// Without the modes after the colon: code is compiled to suit any of them.
  std::string getArchitecture() const override {
    std::string name = properties.architecture.data();
    return name.substr(0, name.find(':'));
  }

  int rate(const CodeObject &object) const override {
    return object.kind == CodeObject::Kind::Hsaco &&
           object.target == getArchitecture();
  }

  Result enter(std::optional<int> &previous) override {
    int current = 0;
    if (Result error = driver.getDevice(&current); error || current == ordinal)
      return error;
    if (Result error = driver.setDevice(ordinal))
      return error;
    previous = current;
    return kSuccess;
  }

  void leave(int previous) override { driver.setDevice(previous); }

  Result loadModule(const CodeObject &object, Handle &module,
                    std::span<char>) override {
    return driver.loadModule(&module, object.bytes.data());
  }

  /// Any launch may ask for all of the LDS.
  Result allowSharedBytes(Handle, int) override { return kSuccess; }

  /// A dispatch counts its threads in 32 bits, and not every HIP checks that.
  Result enqueue(const Launch &launch) const override {
    if (int64_t{launch.blocks} * launch.step.threads > UINT32_MAX)
      fail(MLAC_ERROR_ARGUMENT, "these operands need ", launch.blocks,
           " blocks of ", launch.step.threads,
           " threads, but a HIP launch has at most ", UINT32_MAX,
           " threads; pass fewer rows at a time");
    return GpuDevice::enqueue(launch);
  }

private:
  const HipDriver &driver;
  int ordinal;
  HipProperties properties{};
};

} // namespace

std::span<Device *const> mlac::runtime::getHipDevices() {
  return listGpus<HipDriver, HipDevice>();
}
