#include "runtime/GPU/Driver.h"

#include <dlfcn.h>

using namespace mlac::runtime::gpu;

Driver::Driver(void *library, const char *title)
    : library(library), title(title) {
  if (!library)
    fail(MLAC_ERROR_DEVICE, "cannot open ", title, ": ", dlerror());
}

void *Driver::getSymbol(const char *symbol) const {
  void *address = dlsym(library, symbol);
  if (!address)
    fail(MLAC_ERROR_DEVICE, title, " is too old: it has no ", symbol);
  return address;
}

int Driver::findGpus() const {
  check(start(0), "start ", title);
  int count = 0;
  check(countDevices(&count), "count the GPUs");
  return count;
}
