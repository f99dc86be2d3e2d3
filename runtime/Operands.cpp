#include "runtime/Operands.h"

#include "runtime/Device.h"
#include "runtime/Error.h"
#include "runtime/Types.h"

using namespace mlac::runtime;

template <typename... Parts>
[[noreturn]] static void reject(const Operand &operand, const Parts &...parts) {
  fail(MLAC_ERROR_ARGUMENT, "'", operand.name, "' ", parts...);
}

static std::span<const int64_t> getShape(const mlac_value &tensor) {
  return std::span(tensor.shape).first(tensor.rank);
}

static std::string printShape(std::span<const int64_t> shape) {
  std::string sizes;
  for (int64_t size : shape)
    appendItem(sizes, size == MLAC_ANY_SIZE ? "?" : std::to_string(size));
  return "[" + sizes + "]";
}

static std::string printRank(int32_t rank) {
  return rank == MLAC_SCALAR ? "a scalar" : concat("a tensor of rank ", rank);
}

static std::string printType(mlac_type type) {
  const TypeInfo *info = findType(type);
  return info ? info->name : concat("unknown type ", type);
}

static void checkCount(std::span<const Operand> operands, size_t count,
                       const char *role) {
  if (count == operands.size())
    return;
  std::string names;
  for (const Operand &operand : operands)
    appendItem(names, operand.name);
  fail(MLAC_ERROR_ARGUMENT, "expected ", operands.size(), " ", role, " (",
       names, "), found ", count);
}

static void checkShape(const Operand &operand, const mlac_value &tensor,
                       std::span<const int64_t> expected) {
  auto fits = [](int64_t wanted, int64_t size) {
    return wanted == MLAC_ANY_SIZE || wanted == size;
  };
  if (!std::ranges::equal(expected, getShape(tensor), fits))
    reject(operand, "must have shape ", printShape(expected), ", found ",
           printShape(getShape(tensor)));
}

/// After this, expressions can read the value.
static void checkType(const Operand &operand, const mlac_value &value) {
  if (value.rank != operand.info.rank)
    reject(operand, "must be ", printRank(operand.info.rank), ", found ",
           printRank(value.rank));
  if (value.type != operand.info.type)
    reject(operand, "must have type ", printType(operand.info.type), ", found ",
           printType(value.type));
  for (int axis = 0; axis < value.rank; ++axis)
    if (value.shape[axis] < 0)
      reject(operand, "must have no negative size, found ", value.shape[axis],
             " on axis ", axis);
}

static void checkArgumentTypes(const Function &function, const Call &call) {
  checkCount(function.getArguments(), call.arguments.size(), "arguments");
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    const Operand &operand = function.operands[i];
    checkType(operand, call.arguments[i]);
    if (!operand.isScalar())
      checkShape(operand, call.arguments[i],
                 std::span(operand.info.shape).first(operand.info.rank));
  }
}

static void runCheck(const Check &check, const Call &call) {
  if (check.condition.evaluate(call) != 0)
    return;
  std::string message = check.message;
  for (size_t i = 0; i < check.values.size(); ++i) {
    std::string slot = concat("{", i, "}");
    std::string value = std::to_string(check.values[i].evaluate(call));
    for (size_t at = message.find(slot); at != std::string::npos;
         at = message.find(slot, at))
      message.replace(at, slot.size(), value);
  }
  fail(MLAC_ERROR_ARGUMENT, message);
}

static mlac_value inferResult(const Operand &result, const Call &call) {
  mlac_value tensor{.type = result.info.type, .rank = result.info.rank};
  int64_t stride = 1;
  for (int axis = tensor.rank - 1; axis >= 0; --axis) {
    int64_t size = result.shape[axis].evaluate(call);
    if (size < 0)
      reject(result, "would have size ", size, " on axis ", axis);
    tensor.shape[axis] = size;
    tensor.strides[axis] = stride;
    if (__builtin_mul_overflow(stride, std::max<int64_t>(size, 1), &stride))
      reject(result, "would have too many elements for 64-bit offsets");
  }
  return tensor;
}

void mlac::runtime::inferResults(const Function &function, const Call &call,
                                 mlac_device device,
                                 std::span<mlac_value> results) {
  checkArgumentTypes(function, call);
  checkCount(function.getResults(), results.size(), "results");
  for (const Check &check : function.checks)
    if (!check.readsResults)
      runCheck(check, call);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = inferResult(function.getResults()[i], call);
    results[i].device = device;
  }
}

bool mlac::runtime::isEmpty(const mlac_value &tensor) {
  return std::ranges::count(getShape(tensor), 0) != 0;
}

Extent mlac::runtime::getExtent(const Operand &operand,
                                const mlac_value &tensor) {
  if (isEmpty(tensor))
    return {0, 0};
  Extent extent{0, operand.elementSize};
  for (int axis = 0; axis < tensor.rank; ++axis) {
    int64_t &bound = tensor.strides[axis] < 0 ? extent.begin : extent.end;
    int64_t reach = 0;
    if (__builtin_mul_overflow(tensor.shape[axis] - 1, tensor.strides[axis],
                               &reach) ||
        __builtin_mul_overflow(reach, operand.elementSize, &reach) ||
        __builtin_add_overflow(bound, reach, &bound))
      reject(operand, "must have offsets that fit 64 bits, found size ",
             tensor.shape[axis], " and stride ", tensor.strides[axis],
             " on axis ", axis);
  }
  return extent;
}

/// The tensor is not empty, and its offsets fit 64 bits.
static void checkStrides(const Operand &operand, const mlac_value &tensor) {
  const mlac_operand &info = operand.info;
  int64_t denseStride = 1;
  for (int axis = tensor.rank - 1; axis >= 0; --axis) {
    if (tensor.shape[axis] == 1)
      continue;
    int64_t stride = tensor.strides[axis];
    int64_t bytes = stride * operand.elementSize;
    bool isLast = axis == tensor.rank - 1;
    if (axis >= tensor.rank - info.dense_axes) {
      if (isLast && stride != 1)
        reject(operand, "must have stride 1 on its last axis, found ", stride);
      if (stride != denseStride)
        reject(operand, "must have no gaps in its last ", info.dense_axes,
               " axes, so stride ", denseStride, " on axis ", axis, "; found ",
               stride);
      denseStride *= tensor.shape[axis];
    } else if (!isLast && bytes % info.alignment != 0) {
      reject(operand, "must have strides that are multiples of ",
             info.alignment, " bytes, found ", bytes, " on axis ", axis);
    }
  }
}

static void checkMemory(const Operand &operand, const mlac_value &tensor,
                        mlac_device device) {
  if (tensor.device.kind != device.kind || tensor.device.index != device.index)
    reject(operand, "must be on ", getDeviceName(device), ", found ",
           getDeviceName(tensor.device));
  Extent extent = getExtent(operand, tensor);
  if (extent.begin == extent.end)
    return;

  int32_t alignment = operand.info.alignment;
  if (!tensor.data)
    reject(operand, "must have an address, found null");
  if (auto excess = reinterpret_cast<uintptr_t>(tensor.data) % alignment)
    reject(operand, "must be aligned to ", alignment,
           " bytes, found an address that is off by ", excess);

  checkStrides(operand, tensor);
}

void mlac::runtime::checkOperands(const Function &function, const Call &call,
                                  mlac_device device) {
  std::span<const Operand> results = function.getResults();
  checkArgumentTypes(function, call);
  checkCount(results, call.results.size(), "results");
  for (size_t i = 0; i < results.size(); ++i)
    checkType(results[i], call.results[i]);

  for (const Check &check : function.checks)
    runCheck(check, call);

  for (size_t i = 0; i < results.size(); ++i) {
    mlac_value expected = inferResult(results[i], call);
    checkShape(results[i], call.results[i], getShape(expected));
  }
  for (size_t i = 0; i < function.operands.size(); ++i)
    if (!function.operands[i].isScalar())
      checkMemory(function.operands[i], call.getOperand(i), device);
}
