#include "runtime/CUDA/Driver.h"

#include <dlfcn.h>

namespace mlac::runtime::cuda {

template <typename Function>
static void resolve(void *library, const char *symbol, Function *&function) {
  function = reinterpret_cast<Function *>(dlsym(library, symbol));
  if (!function)
    fail(MLAC_ERROR_DEVICE, "the NVIDIA driver is too old: it has no ", symbol);
}

static Driver openDriver() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail(MLAC_ERROR_DEVICE, "cannot open the NVIDIA driver: ", dlerror());

  Driver driver{};
#define MLAC_RESOLVE(name, symbol, parameters)                                 \
  resolve(library, #symbol, driver.name);
  MLAC_CUDA_FUNCTIONS(MLAC_RESOLVE)
#undef MLAC_RESOLVE
  driver.check(driver.cuInit(0), "start the NVIDIA driver");
  return driver;
}

const Driver &getDriver() {
  static const Driver driver = openDriver();
  return driver;
}

std::string Driver::describe(Result result) const {
  const char *name = nullptr;
  const char *meaning = nullptr;
  if (cuGetErrorName(result, &name) != kSuccess ||
      cuGetErrorString(result, &meaning) != kSuccess)
    return concat("CUDA error ", result);
  return concat(name, " (", meaning, ")");
}

ScopedContext::ScopedContext(Handle context) {
  Handle current = nullptr;
  driver.check(driver.cuCtxGetCurrent(&current), "read the current context");
  if (current == context)
    return;
  driver.check(driver.cuCtxPushCurrent(context), "enter the GPU's context");
  pushed = true;
}

ScopedContext::~ScopedContext() {
  Handle popped = nullptr;
  if (pushed)
    driver.cuCtxPopCurrent(&popped);
}

ScopedRelaxedCapture::ScopedRelaxedCapture() {
  driver.check(driver.cuThreadExchangeStreamCaptureMode(&mode),
               "relax graph capture");
}

ScopedRelaxedCapture::~ScopedRelaxedCapture() {
  driver.cuThreadExchangeStreamCaptureMode(&mode);
}

} // namespace mlac::runtime::cuda
