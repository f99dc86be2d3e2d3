// What a launch that skips PyTorch's dispatcher must still ask and tell it.

#ifndef MLAC_PYTHON_NATIVE_PYTORCH_H
#define MLAC_PYTHON_NATIVE_PYTORCH_H

#include "python/native/Objects.h"

#include <span>

namespace mlac::python {

class PyTorch {
public:
  static const PyTorch &get();

  bool isTensor(PyObject *object) const;

  /// Whether PyTorch would do more than run the kernel: under a dispatch mode,
  /// a tracer or a transform, or for a tensor that is a subclass, needs a
  /// gradient, or has other values than its memory holds.
  bool needsDispatcher(std::span<PyObject *const> arguments) const;

  /// Tells autograd that a tuple of tensors was written.
  void incrementVersions(PyObject *tensors) const;

private:
  PyTorch();

  bool isIntercepted() const;
  bool areTensorsPlain(std::span<PyObject *const> arguments) const;

  Reference tensorType, parameterType, forwardAD;
  /// Functions, of `torch._C` or of a tensor.
  Reference getIncludedKeys, isGradEnabled, hasFunctionMode,
      disableFunctionModes, incrementVersion, isNegated, isZero;
  /// Names of attributes.
  Reference rawRepr, currentLevel, requiresGrad;
  /// The dispatch keys that a thread has when nothing intercepts its calls.
  uint64_t usualKeys = 0;
};

} // namespace mlac::python

#endif // MLAC_PYTHON_NATIVE_PYTORCH_H
