// Finds the binding for a call, by all that could choose another kernel. Python
// takes longer over this than the GPU's driver does over a launch.

#include "python/native/Binding.h"

#include <array>
#include <cstring>
#include <string>
#include <unistd.h>
#include <unordered_map>

using namespace mlac::python;

namespace {

/// What of an argument goes into the key. As in mlac/_entry.py.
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
  Dispatcher(PyObject *tensorType, const char *kinds, PyObject *prepare,
             PyObject *convert)
      : tensorType(Py_NewRef(tensorType)), prepare(Py_NewRef(prepare)),
        convert(Py_NewRef(convert)), kinds(kinds) {}

  /// The last argument is the workspace.
  Reference operator()(std::span<PyObject *const> arguments);

private:
  /// False for an object that must be converted, or refused.
  bool read(Kind kind, Given &given, std::string &key) const;

  Reference tensorType, prepare, convert;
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
  PyErr_Clear();
  Reference tuple = own(PyTuple_New(std::ssize(arguments)));
  for (Py_ssize_t i = 0; PyObject *argument : arguments)
    PyTuple_SetItem(tuple.get(), i++, Py_NewRef(argument));
  return own(PyObject_Call(function, tuple.get(), nullptr));
}

bool Dispatcher::read(Kind kind, Given &given, std::string &key) const {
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
    int64_t number = PyLong_AsLongLong(object);
    append(key, 'i', number);
    return number != -1 || !PyErr_Occurred();
  } else if (PyObject_TypeCheck(
                 object, reinterpret_cast<PyTypeObject *>(tensorType.get()))) {
    if (!given.describe())
      return false;
    const auto &tensor = given.tensor;
    bool hasRows = kind == Kind::Rows && tensor.rank > 0;
    append(key, 't',
           std::array<int64_t, 4>{
               tensor.device.type << 16 | tensor.device.index, tensor.rank,
               tensor.type, hasRows ? tensor.shape[tensor.rank - 1] : 0});
  } else {
    key += 'n';
    return PyLong_Check(object) || PyFloat_Check(object);
  }
  return true;
}

Reference Dispatcher::operator()(std::span<PyObject *const> arguments) {
  size_t count = arguments.size() - 1;
  if (count > kMaxArguments)
    return callWith(convert.get(), arguments);
  std::array<Given, kMaxArguments> given;
  std::string key;
  key.reserve(512);
  for (size_t i = 0; i < count; ++i) {
    given[i].object = arguments[i];
    if (!read(i < kinds.size() ? Kind{kinds[i]} : Kind::Operand, given[i], key))
      return callWith(convert.get(), arguments);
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

static PyObject *dispatch(PyObject *capsule, PyObject *const *arguments,
                          Py_ssize_t count) {
  try {
    return (*unwrap(capsule))({arguments, static_cast<size_t>(count)})
        .release();
  } catch (const Raised &) {
    return nullptr;
  } catch (const std::bad_alloc &) {
    return PyErr_NoMemory();
  }
}

static PyObject *makeDispatcher(PyObject *, PyObject *arguments) {
  PyObject *tensorType = nullptr, *prepare = nullptr, *convert = nullptr;
  const char *kinds = nullptr;
  if (!PyArg_ParseTuple(arguments, "O!sOO", &PyType_Type, &tensorType, &kinds,
                        &prepare, &convert))
    return nullptr;
  static PyMethodDef method{
      "dispatch",
      reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(dispatch)),
      METH_FASTCALL};
  Reference capsule(PyCapsule_New(
      new Dispatcher(tensorType, kinds, prepare, convert), nullptr,
      [](PyObject *capsule) { delete unwrap(capsule); }));
  return capsule ? PyCFunction_NewEx(&method, capsule.get(), nullptr) : nullptr;
}

// NOLINTNEXTLINE(readability-identifier-naming): Python looks for this name.
PyMODINIT_FUNC PyInit_mlac_python() {
  static std::array<PyMethodDef, 2> methods{
      {{"make_dispatcher", makeDispatcher, METH_VARARGS}}};
  static PyModuleDef module{.m_base = PyModuleDef_HEAD_INIT,
                            .m_name = "mlac_python",
                            .m_size = -1,
                            .m_methods = methods.data()};
  return PyModule_Create(&module);
}
