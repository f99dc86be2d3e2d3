// Finds the binding for a call, by all that could choose another kernel. Python
// takes longer over this than the GPU's driver does over a launch.

#include "python/native/Binding.h"
#include "python/native/PyTorch.h"

#include <array>
#include <bit>
#include <cstring>
#include <string>
#include <unistd.h>
#include <unordered_map>

using namespace mlac::python;

namespace {

/// What of an argument goes into the key. As in mlac/_parameter.py.
enum class Kind : char {
  /// Its value.
  Option = 'o',
  /// Whether it is None or a number; a tensor's type, rank and device.
  Operand = 'a',
  /// Those, and the size of its last axis.
  Rows = 'r',
};

class Dispatcher {
public:
  Dispatcher(const char *kinds, PyObject *prepare)
      : prepare(Py_NewRef(prepare)), kinds(kinds) {}

  /// The last argument is the workspace. Returns None, and does nothing, if
  /// another must be converted or refused.
  Reference operator()(std::span<PyObject *const> arguments);

private:
  Reference prepare;
  /// Arguments past these are operands.
  std::string kinds;
  std::unordered_map<std::string, Binding> bindings;
};

} // namespace

template <typename... Values>
static void append(std::string &key, const Values &...values) {
  (key.append(reinterpret_cast<const char *>(&values), sizeof values), ...);
}

static Reference callWith(PyObject *function,
                          std::span<PyObject *const> arguments) {
  Reference tuple = own(PyTuple_New(std::ssize(arguments)));
  for (Py_ssize_t i = 0; PyObject *argument : arguments)
    PyTuple_SetItem(tuple.get(), i++, Py_NewRef(argument));
  return own(PyObject_Call(function, tuple.get(), nullptr));
}

/// False for an object that must be converted, or refused.
static bool addToKey(Kind kind, Given &given, std::string &key) {
  PyObject *object = given.object;
  given.exchange = nullptr;
  if (object == Py_None) {
    key += '-';
  } else if (kind == Kind::Option && PyUnicode_Check(object)) {
    Py_ssize_t size = 0;
    const char *text = PyUnicode_AsUTF8AndSize(object, &size);
    if (!text)
      return false;
    append(key, 's', size);
    key.append(text, size);
  } else if (kind == Kind::Option) {
    if (!PyLong_Check(object))
      return false;
    int64_t number = PyLong_AsLongLong(object);
    append(key, 'i', number);
    return number != -1 || !PyErr_Occurred();
  } else if (PyTorch::get().isTensor(object)) {
    if (!given.describe())
      return false;
    const auto &tensor = given.tensor;
    bool hasRows = kind == Kind::Rows && tensor.ndim > 0;
    append(key, 't',
           std::array<int64_t, 4>{
               tensor.device.device_type << 16 | tensor.device.device_id,
               tensor.ndim, std::bit_cast<uint32_t>(tensor.dtype),
               hasRows ? tensor.shape[tensor.ndim - 1] : 0});
  } else {
    key += 'n';
    return PyLong_Check(object) || PyFloat_Check(object);
  }
  return true;
}

static Reference decline() {
  PyErr_Clear();
  return Reference(Py_NewRef(Py_None));
}

Reference Dispatcher::operator()(std::span<PyObject *const> arguments) {
  size_t count = arguments.size() - 1;
  if (count > kMaxArguments)
    return decline();
  std::array<Given, kMaxArguments> given;
  std::string key;
  key.reserve(512);
  for (size_t i = 0; i < count; ++i) {
    given[i].object = arguments[i];
    if (!addToKey(i < kinds.size() ? Kind{kinds[i]} : Kind::Operand, given[i],
                  key))
      return decline();
  }
  for (char **variable = environ; *variable; ++variable)
    if (**variable == 'M' && std::strncmp(*variable, "MLAC_", 5) == 0)
      key.append(*variable, std::strlen(*variable) + 1);

  auto found = bindings.find(key);
  if (found == bindings.end()) {
    Binding binding(callWith(prepare.get(), arguments.first(count)));
    found = bindings.try_emplace(key, std::move(binding)).first;
  }
  return found->second.launch({given.data(), count}, arguments.back());
}

static Dispatcher *unwrap(PyObject *capsule) {
  return static_cast<Dispatcher *>(PyCapsule_GetPointer(capsule, nullptr));
}

/// Runs the body of a function that Python calls.
template <typename Body>
static PyObject *serve(Body body) {
  try {
    return body().release();
  } catch (const Raised &) {
    return nullptr;
  } catch (const std::bad_alloc &) {
    return PyErr_NoMemory();
  }
}

/// With `OnlyPlain`, it also declines a call that needs PyTorch's dispatcher.
template <bool OnlyPlain>
static PyObject *launch(PyObject *capsule, PyObject *const *first,
                        Py_ssize_t count) {
  return serve([&] {
    std::span arguments(first, count);
    if (OnlyPlain && PyTorch::get().needsDispatcher(arguments))
      return decline();
    return (*unwrap(capsule))(arguments);
  });
}

template <bool OnlyPlain>
static Reference bindLaunch(const Reference &capsule) {
  static PyMethodDef method{
      "launch",
      reinterpret_cast<PyCFunction>(
          reinterpret_cast<void (*)()>(launch<OnlyPlain>)),
      METH_FASTCALL};
  return own(PyCFunction_NewEx(&method, capsule.get(), nullptr));
}

/// Returns the function that launches only plain calls, and the one for all.
static PyObject *makeDispatcher(PyObject *, PyObject *arguments) {
  PyObject *prepare = nullptr;
  const char *kinds = nullptr;
  if (!PyArg_ParseTuple(arguments, "sO", &kinds, &prepare))
    return nullptr;
  return serve([&] {
    // Its imports may let other threads run, so it is not left to a launch.
    PyTorch::get();
    Reference capsule =
        own(PyCapsule_New(new Dispatcher(kinds, prepare), nullptr,
                          [](PyObject *capsule) { delete unwrap(capsule); }));
    return own(PyTuple_Pack(2, bindLaunch<true>(capsule).get(),
                            bindLaunch<false>(capsule).get()));
  });
}

/// Returns whether a DLPack capsule's array is read-only, and whether it has a
/// negative stride.
static PyObject *inspectArray(PyObject *, PyObject *capsule) {
  constexpr const char *kVersionedCapsule = "dltensor_versioned";
  const DLTensor *array = nullptr;
  bool isReadOnly = false, isReversed = false;
  if (PyCapsule_IsValid(capsule, kVersionedCapsule)) {
    const auto *versioned = static_cast<const DLManagedTensorVersioned *>(
        PyCapsule_GetPointer(capsule, kVersionedCapsule));
    isReadOnly = (versioned->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
    array = &versioned->dl_tensor;
  } else {
    array = static_cast<const DLTensor *>(
        PyCapsule_GetPointer(capsule, "dltensor"));
  }
  if (!array)
    return nullptr;
  for (int axis = 0; array->strides && axis < array->ndim; ++axis)
    isReversed |= array->strides[axis] < 0 && array->shape[axis] > 1;
  return PyTuple_Pack(2, isReadOnly ? Py_True : Py_False,
                      isReversed ? Py_True : Py_False);
}

// NOLINTNEXTLINE(readability-identifier-naming): Python looks for this name.
PyMODINIT_FUNC PyInit_mlac_python() {
  static std::array<PyMethodDef, 3> methods{
      {{"make_dispatcher", makeDispatcher, METH_VARARGS},
       {"inspect_array", inspectArray, METH_O}}};
  static PyModuleDef module{.m_base = PyModuleDef_HEAD_INIT,
                            .m_name = "mlac_python",
                            .m_size = -1,
                            .m_methods = methods.data()};
  return PyModule_Create(&module);
}
