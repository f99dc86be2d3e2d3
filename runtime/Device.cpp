#include "runtime/Device.h"

#include "runtime/Error.h"

#include <utility>

namespace mlac::runtime {

std::span<Device *const> getDevices(mlac_device_kind kind) {
  switch (kind) {
  case MLAC_HOST:
    return getHostDevices();
  case MLAC_CUDA:
    return getCudaDevices();
  case MLAC_HIP:
    return getHipDevices();
  default:
    fail(MLAC_ERROR_ARGUMENT, "unknown device kind ", kind);
  }
}

Device &getDevice(mlac_device id) {
  std::span<Device *const> devices = getDevices(id.kind);
  if (id.index < 0 || std::cmp_greater_equal(id.index, devices.size()))
    fail(MLAC_ERROR_ARGUMENT, "there is no device ", getDeviceName(id),
         "; this machine has ", devices.size(), " of that kind");
  return *devices[id.index];
}

std::string getDeviceName(mlac_device id) {
  switch (id.kind) {
  case MLAC_HOST:
    return id.index == 0 ? "cpu" : concat("cpu:", id.index);
  case MLAC_CUDA:
    return concat("cuda:", id.index);
  case MLAC_HIP:
    return concat("hip:", id.index);
  default:
    return concat("unknown device kind ", id.kind);
  }
}

} // namespace mlac::runtime
