#include "python/native/Binding.h"

#include "python/native/PyTorch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace mlac::python {

static Reference makeTuple(std::span<const int64_t> numbers) {
  Reference tuple = own(PyTuple_New(std::ssize(numbers)));
  for (Py_ssize_t i = 0; int64_t number : numbers)
    PyTuple_SetItem(tuple.get(), i++,
                    own(PyLong_FromLongLong(number)).release());
  return tuple;
}

static DLTensor describe(PyObject *tensor) {
  Given given;
  given.object = tensor;
  if (!given.describe())
    throw Raised();
  return given.tensor;
}

Binding::Binding(Reference owner) : launcher(std::move(owner)) {
  auto get = [&](const char *name) {
    return getAttribute(launcher.get(), name);
  };
  getAllocator = get("get_allocator");
  getWorkspace = get("get_workspace");
  byteType = get("byte_type");
  callable =
      static_cast<const mlac_callable *>(PyLong_AsVoidPtr(get("handle").get()));
  if (!PyArg_ParseTuple(get("identity").get(), "ii", &device.kind,
                        &device.index))
    throw Raised();

  const mlac_function *function = mlac_callable_function(callable);
  argumentCount = mlac_function_argument_count(function);
  Reference layouts = get("layouts");
  for (Py_ssize_t i = 0; i < PyList_Size(layouts.get()); ++i) {
    Slot slot{mlac_function_operand(function, i)};
    PyObject *type = nullptr, *axes = nullptr;
    if (!PyArg_ParseTuple(PyList_GetItem(layouts.get(), i), "iiOO",
                          &slot.position, &slot.rank, &type, &axes))
      throw Raised();
    slot.type.reset(Py_NewRef(type));
    for (Py_ssize_t axis = 0; axis < PyTuple_Size(axes); ++axis)
      slot.axes.push_back(
          static_cast<int>(PyLong_AsLong(PyTuple_GetItem(axes, axis))));
    if (slot.operand->written && slot.position >= 0)
      written.push_back(slot.position);
    slots.push_back(std::move(slot));
  }
}

void Binding::check(mlac_status status) const {
  if (status == MLAC_OK)
    return;
  own(PyObject_CallMethod(launcher.get(), "fail", "iy", status,
                          mlac_last_error()));
  throw Raised();
}

void Binding::reject(const Slot &slot, PyObject *object) const {
  PyErr_Clear();
  own(PyObject_CallMethod(launcher.get(), "reject", "nO", &slot - slots.data(),
                          object));
  throw Raised();
}

mlac_value Binding::readNumber(const Slot &slot, PyObject *number) const {
  mlac_value value{.type = slot.operand->type, .rank = MLAC_SCALAR};
  bool fits = true;
  if (value.type == MLAC_F32) {
    double real = PyFloat_AsDouble(number);
    value.f32 = static_cast<float>(real);
    fits = std::isinf(real) || !std::isinf(value.f32);
  } else if (int64_t integer = PyLong_AsLongLong(number);
             value.type == MLAC_I32) {
    value.i32 = static_cast<int32_t>(integer);
    fits = std::in_range<int32_t>(integer);
  } else {
    value.i64 = integer;
  }
  if (!fits || PyErr_Occurred())
    reject(slot, number);
  return value;
}

mlac_value Binding::view(const Slot &slot, const Given &given) const {
  if (slot.operand->rank == MLAC_SCALAR)
    return readNumber(slot, given.object);
  const DLTensor &tensor = given.tensor;
  mlac_value value{
      slot.operand->type, slot.operand->rank, device, {getAddress(tensor)}};
  unsigned used = 0;
  for (int axis = 0; axis < value.rank; ++axis) {
    int source = slot.axes[axis];
    value.shape[axis] = source < 0 ? 1 : tensor.shape[source];
    value.strides[axis] = source < 0 ? 0 : tensor.strides[source];
    used |= source < 0 ? 0 : 1U << source;
  }
  for (int axis = 0; axis < tensor.ndim; ++axis)
    if (!(used >> axis & 1) && tensor.shape[axis] != 1)
      reject(slot, given.object);
  return value;
}

Reference Binding::allocate(const Slot &slot, PyObject *allocator,
                            mlac_value &result) {
  std::array<int64_t, MLAC_MAX_RANK> shape, strides;
  shape.fill(1);
  strides.fill(1);
  for (int axis = 0; axis < result.rank; ++axis)
    if (int own = slot.axes[axis]; own >= 0) {
      shape[own] = result.shape[axis];
      strides[own] = result.strides[axis];
    }
  Reference tensor = call(
      allocator, makeTuple(std::span(shape).first(slot.rank)).get(),
      makeTuple(std::span(strides).first(slot.rank)).get(), slot.type.get());
  result.data = describe(tensor.get()).data;
  return tensor;
}

static bool haveEqualSizes(const mlac_value &a, const mlac_value &b) {
  if (a.rank == MLAC_SCALAR)
    return a.type == MLAC_F32 ||
           (a.type == MLAC_I32 ? a.i32 == b.i32 : a.i64 == b.i64);
  return std::equal(a.shape, a.shape + a.rank, b.shape);
}

size_t Binding::infer(std::span<mlac_value> operands) const {
  std::span results = operands.subspan(argumentCount);
  int32_t limit = mlac_processor_limit();
  if (!inferred.empty() && limit == inferredLimit &&
      std::equal(operands.begin(), results.begin(), inferred.begin(),
                 haveEqualSizes)) {
    std::ranges::copy(std::span(inferred).subspan(argumentCount),
                      results.begin());
    return inferredBytes;
  }
  size_t bytes = 0;
  check(mlac_infer(callable, operands.data(), argumentCount, results.data(),
                   results.size(), &bytes));
  inferred.assign(operands.begin(), operands.end());
  inferredLimit = limit;
  return inferredBytes = bytes;
}

void Binding::markWritten(std::span<const Given> given) const {
  if (written.empty())
    return;
  Reference tensors = own(PyTuple_New(std::ssize(written)));
  for (Py_ssize_t i = 0; int position : written)
    PyTuple_SetItem(tensors.get(), i++, Py_NewRef(given[position].object));
  PyTorch::get().incrementVersions(tensors.get());
}

Reference Binding::launch(std::span<const Given> given,
                          PyObject *workspace) const {
  std::array<mlac_value, kMaxArguments> values;
  const Given *anyTensor = nullptr;
  for (size_t i = 0; i < argumentCount; ++i) {
    const Given &argument = given[slots[i].position];
    values[i] = view(slots[i], argument);
    anyTensor = argument.exchange ? &argument : anyTensor;
  }
  mlac_value *results = values.data() + argumentCount;
  size_t resultCount = slots.size() - argumentCount;
  size_t size = infer({values.data(), slots.size()});

  // PyTorch reuses memory in the order of the current stream, and keeps a
  // captured graph's for that graph. So this may go once the call is queued.
  Reference allocator = call(getAllocator.get()), scratch;
  if (workspace != Py_None)
    scratch =
        call(getWorkspace.get(), workspace, own(PyLong_FromSize_t(size)).get());
  else if (size != 0)
    scratch =
        call(allocator.get(), makeTuple({{static_cast<int64_t>(size)}}).get(),
             makeTuple({{1}}).get(), byteType.get());
  void *memory = nullptr;
  if (scratch) {
    DLTensor bytes = describe(scratch.get());
    memory = getAddress(bytes);
    size = bytes.shape[0];
  }

  Reference tuple = own(PyTuple_New(static_cast<Py_ssize_t>(resultCount)));
  for (Py_ssize_t i = 0;
       const Slot &slot : std::span(slots).subspan(argumentCount)) {
    if (slot.position < 0) {
      PyTuple_SetItem(tuple.get(), i,
                      allocate(slot, allocator.get(), results[i]).release());
    } else {
      results[i] = view(slot, given[slot.position]);
      PyTuple_SetItem(tuple.get(), i, Py_NewRef(given[slot.position].object));
    }
    ++i;
  }

  mlac_stream stream = nullptr;
  if (device.kind != MLAC_HOST && anyTensor &&
      anyTensor->exchange->current_work_stream(
          anyTensor->tensor.device.device_type, device.index, &stream) != 0)
    throw Raised();
  PyThreadState *thread = PyEval_SaveThread();
  mlac_status status = mlac_launch(callable, values.data(), argumentCount,
                                   results, resultCount, memory, size, stream);
  PyEval_RestoreThread(thread);
  check(status);
  markWritten(given);
  return tuple;
}

} // namespace mlac::python
