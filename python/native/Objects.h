// Python's objects, as a launch sees them.

#ifndef MLAC_PYTHON_NATIVE_OBJECTS_H
#define MLAC_PYTHON_NATIVE_OBJECTS_H

#include <Python.h>
#include <cstddef>
#include <dlpack/dlpack.h>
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

/// DLPack's table of C functions for the object's type, or null if it has none.
inline const DLPackExchangeAPI *findExchange(PyObject *object) {
  static PyObject *name =
      PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  Reference capsule(
      PyObject_GetAttr(reinterpret_cast<PyObject *>(Py_TYPE(object)), name));
  return static_cast<const DLPackExchangeAPI *>(
      capsule ? PyCapsule_GetPointer(capsule.get(), "dlpack_exchange_api")
              : nullptr);
}

/// The address of a tensor's first element.
inline void *getAddress(const DLTensor &tensor) {
  return static_cast<std::byte *>(tensor.data) + tensor.byte_offset;
}

/// One of a call's arguments.
struct Given {
  PyObject *object;
  /// Both are set only for a tensor.
  const DLPackExchangeAPI *exchange;
  DLTensor tensor;

  /// Sets an exception if it fails.
  bool describe() {
    exchange = findExchange(object);
    return exchange &&
           exchange->dltensor_from_py_object_no_sync(object, &tensor) == 0;
  }
};

} // namespace mlac::python

#endif // MLAC_PYTHON_NATIVE_OBJECTS_H
