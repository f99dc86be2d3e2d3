// The part of DLPack 1's ABI by which a framework describes a tensor.

#ifndef MLAC_PYTHON_NATIVE_DLPACK_H
#define MLAC_PYTHON_NATIVE_DLPACK_H

#include <cstdint>

namespace mlac::dlpack {

inline constexpr const char *kExchangeAttribute = "__dlpack_c_exchange_api__";
inline constexpr const char *kExchangeCapsule = "dlpack_exchange_api";
/// Of an exported `Tensor`, and of a `VersionedTensor`.
inline constexpr const char *kTensorCapsule = "dltensor";
inline constexpr const char *kVersionedCapsule = "dltensor_versioned";

struct Device {
  int32_t type, index;
};

struct Tensor {
  char *data;
  Device device;
  int32_t rank;
  /// A code, its bits and its lanes.
  uint32_t type;
  const int64_t *shape, *strides;
  uint64_t byteOffset;
};

struct VersionedTensor {
  static constexpr uint64_t kReadOnly = 1;

  uint32_t major, minor;
  void *context, *deleter;
  uint64_t flags;
  Tensor tensor;
};

/// Each function returns 0, or sets a Python exception.
struct Exchange {
  uint32_t major, minor;
  void *previous, *allocate, *toManaged, *fromManaged;
  int (*describe)(void *object, Tensor *tensor);
  int (*getStream)(int32_t deviceType, int32_t index, void **stream);
};

} // namespace mlac::dlpack

#endif // MLAC_PYTHON_NATIVE_DLPACK_H
