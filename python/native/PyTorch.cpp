#include "python/native/PyTorch.h"

#include <algorithm>

namespace mlac::python {

static Reference find(const char *module, const char *name) {
  return getAttribute(own(PyImport_ImportModule(module)).get(), name);
}

static Reference intern(const char *name) {
  return own(PyUnicode_InternFromString(name));
}

static bool isTrue(const Reference &flag) { return flag.get() == Py_True; }

static uint64_t readKeys(const Reference &keySet, const Reference &rawRepr) {
  return PyLong_AsUnsignedLongLong(
      own(PyObject_CallMethodObjArgs(keySet.get(), rawRepr.get(), nullptr))
          .get());
}

PyTorch::PyTorch()
    : tensorType(find("torch", "Tensor")),
      parameterType(find("torch.nn", "Parameter")),
      forwardAD(find("torch.autograd", "forward_ad")),
      getIncludedKeys(find("torch._C", "_dispatch_tls_local_include_set")),
      isGradEnabled(find("torch._C", "is_grad_enabled")),
      hasFunctionMode(find("torch._C", "_is_torch_function_mode_enabled")),
      disableFunctionModes(find("torch._C", "DisableTorchFunction")),
      incrementVersion(find("torch._C", "_increment_version")),
      isNegated(getAttribute(tensorType.get(), "is_neg")),
      isZero(getAttribute(tensorType.get(), "_is_zerotensor")),
      rawRepr(intern("raw_repr")), currentLevel(intern("_current_level")),
      requiresGrad(intern("requires_grad")) {
  Reference keys = find("torch._C", "DispatchKey"),
            makeSet = find("torch._C", "DispatchKeySet");
  for (const char *key : {"BackendSelect", "ADInplaceOrView"})
    usualKeys |= readKeys(
        call(makeSet.get(), getAttribute(keys.get(), key).get()), rawRepr);
}

const PyTorch &PyTorch::get() {
  // Never destroyed, since the interpreter ends first.
  static const PyTorch *torch = new PyTorch;
  return *torch;
}

bool PyTorch::isTensor(PyObject *object) const {
  return PyObject_TypeCheck(object,
                            reinterpret_cast<PyTypeObject *>(tensorType.get()));
}

bool PyTorch::isIntercepted() const {
  Reference level = own(PyObject_GetAttr(forwardAD.get(), currentLevel.get()));
  return PyLong_AsLong(level.get()) >= 0 ||
         (readKeys(call(getIncludedKeys.get()), rawRepr) & ~usualKeys) != 0;
}

bool PyTorch::areTensorsPlain(std::span<PyObject *const> arguments) const {
  bool recordsGradients = isTrue(call(isGradEnabled.get()));
  return std::ranges::all_of(arguments, [&](PyObject *object) {
    auto *type = reinterpret_cast<PyObject *>(Py_TYPE(object));
    if (type != tensorType.get() && type != parameterType.get())
      return object == Py_None || !isTensor(object);
    return !isTrue(call(isNegated.get(), object)) &&
           !isTrue(call(isZero.get(), object)) &&
           !(recordsGradients &&
             isTrue(own(PyObject_GetAttr(object, requiresGrad.get()))));
  });
}

bool PyTorch::needsDispatcher(std::span<PyObject *const> arguments) const {
  if (isIntercepted())
    return true;
  if (!isTrue(call(hasFunctionMode.get())))
    return !areTensorsPlain(arguments);
  // torch.set_default_device is such a mode, and would take each question
  // through Python.
  Reference guard = call(disableFunctionModes.get());
  own(PyObject_CallMethod(guard.get(), "__enter__", nullptr));
  bool arePlain = areTensorsPlain(arguments);
  own(PyObject_CallMethod(guard.get(), "__exit__", nullptr));
  return !arePlain;
}

void PyTorch::incrementVersions(PyObject *tensors) const {
  call(incrementVersion.get(), tensors);
}

} // namespace mlac::python
