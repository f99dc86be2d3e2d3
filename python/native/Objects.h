// Python's objects, as a launch sees them.

#ifndef MLAC_PYTHON_NATIVE_OBJECTS_H
#define MLAC_PYTHON_NATIVE_OBJECTS_H

#include "python/native/DLPack.h"

#include <Python.h>
#include <memory>

namespace mlac::python {

/// Thrown when a Python exception is set.
struct Raised {};

struct Release {
  void operator()(PyObject *object) const { Py_DECREF(object); }
};
using Reference = std::unique_ptr<PyObject, Release>;

/// Takes what a function of Python's returned.
inline Reference own(PyObject *object) {
  if (!object)
    throw Raised();
  return Reference(object);
}

inline Reference getAttribute(PyObject *object, const char *name) {
  return own(PyObject_GetAttrString(object, name));
}

template <typename... Objects>
Reference call(PyObject *function, Objects *...arguments) {
  return own(PyObject_CallFunctionObjArgs(function, arguments..., nullptr));
}

/// Null if the object's type has none.
inline const dlpack::Exchange *findExchange(PyObject *object) {
  static PyObject *name =
      PyUnicode_InternFromString(dlpack::kExchangeAttribute);
  Reference capsule(
      PyObject_GetAttr(reinterpret_cast<PyObject *>(Py_TYPE(object)), name));
  return static_cast<const dlpack::Exchange *>(
      capsule ? PyCapsule_GetPointer(capsule.get(), dlpack::kExchangeCapsule)
              : nullptr);
}

/// One of a call's arguments.
struct Given {
  PyObject *object;
  /// Both are set only for a tensor.
  const dlpack::Exchange *exchange;
  dlpack::Tensor tensor;

  /// Sets an exception if it fails.
  bool describe() {
    exchange = findExchange(object);
    return exchange && exchange->describe(object, &tensor) == 0;
  }
};

} // namespace mlac::python

#endif // MLAC_PYTHON_NATIVE_OBJECTS_H
