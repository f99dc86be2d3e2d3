#include "runtime/Callable.h"

#include "runtime/Error.h"
#include "runtime/Operands.h"
#include "runtime/Overlap.h"

#include <atomic>
#include <optional>

using namespace mlac::runtime;

static constexpr size_t kWorkspaceAlignment = 16;

static std::atomic<int32_t> processorLimit = 0;

namespace {
union ParameterValue {
  void *pointer;
  uintptr_t address;
  float f32;
  int32_t i32;
  int64_t i64;
};
} // namespace

static ParameterValue evaluate(const Parameter &parameter, int64_t trip,
                               const Call &call,
                               std::span<std::byte> workspace) {
  if (parameter.kind == Parameter::Kind::Trip)
    return {.i64 = trip};
  if (parameter.kind == Parameter::Kind::Integer)
    return {.i64 = parameter.integer.evaluate(call)};
  // As an integer, since the workspace may be null.
  if (parameter.kind == Parameter::Kind::Workspace)
    return {.address = reinterpret_cast<uintptr_t>(workspace.data()) +
                       parameter.integer.evaluate(call)};
  const mlac_value &value = call.getOperand(parameter.operand);
  if (parameter.kind == Parameter::Kind::Pointer)
    return {.pointer = value.data};
  if (value.type == MLAC_F32)
    return {.f32 = value.f32};
  if (value.type == MLAC_I32)
    return {.i32 = value.i32};
  return {.i64 = value.i64};
}

/// Nothing if the sizes or strides are beyond what a map can say.
static std::optional<TensorMap> describe(const MappedTensor &tensor,
                                         const Call &call,
                                         std::span<std::byte> workspace) {
  constexpr int64_t kGranule = 16, kMaxStride = (int64_t{1} << 40) - 1;
  TensorMap map{evaluate(tensor.start, 0, call, workspace).pointer,
                static_cast<uint32_t>(tensor.axes.size())};
  for (size_t i = 0; const MappedTensor::Axis &axis : tensor.axes) {
    int64_t size = axis.size.evaluate(call);
    int64_t stride = size == 1 ? kGranule : axis.stride.evaluate(call);
    if (size < 1 || size > INT32_MAX || stride < 1 ||
        stride > kMaxStride / tensor.elementBytes)
      return std::nullopt;
    map.box[i] = axis.box;
    map.sizes[i] = i == 0 ? size * tensor.elementBytes : size;
    if (i > 0)
      map.strides[i - 1] = stride * tensor.elementBytes;
    ++i;
  }
  return map;
}

Callable::Callable(const Function &function, mlac_device device, Module &module)
    : function(function), device(device), module(module) {
  for (const LaunchStep &step : function.steps)
    kernels.push_back(module.getKernel(step));
}

void Callable::limitProcessors(int32_t count) {
  if (count < 0)
    fail(MLAC_ERROR_ARGUMENT, "'count' must not be negative, found ", count);
  processorLimit = count;
}

int32_t Callable::getProcessorLimit() { return processorLimit; }

int64_t Callable::countProcessors() const {
  int64_t all = module.getProcessorCount(), limit = processorLimit;
  return limit == 0 ? all : std::min(all, limit);
}

size_t Callable::getWorkspaceSize(const Call &call) const {
  int64_t size = function.workspace.evaluate(call);
  if (size < 0)
    fail(MLAC_ERROR_ARGUMENT, "these operands need a workspace of ", size,
         " bytes");
  return size;
}

size_t Callable::infer(std::span<const mlac_value> arguments,
                       std::span<mlac_value> results) const {
  Call call(arguments, {}, countProcessors(), function.values);
  inferResults(function, call, device, results);
  return getWorkspaceSize(call);
}

void Callable::launch(std::span<const mlac_value> arguments,
                      std::span<const mlac_value> results,
                      std::span<std::byte> workspace,
                      mlac_stream stream) const {
  Call call(arguments, results, countProcessors(), function.values);
  checkOperands(function, call, device);
  size_t needed = getWorkspaceSize(call);
  if (workspace.size() < needed)
    fail(MLAC_ERROR_ARGUMENT, "the workspace must have ", needed,
         " bytes, found ", workspace.size());
  size_t excess =
      reinterpret_cast<uintptr_t>(workspace.data()) % kWorkspaceAlignment;
  if (needed != 0 && excess != 0)
    fail(MLAC_ERROR_ARGUMENT, "the workspace must be aligned to ",
         kWorkspaceAlignment, " bytes, found an address that is off by ",
         excess);
  workspace = workspace.first(needed);
  checkOverlap(function, call, workspace);
  for (const Loop &loop : function.loops)
    for (int64_t trip = 0, count = loop.count.evaluate(call); trip < count;
         ++trip)
      for (size_t index = loop.begin; index < loop.end; ++index)
        launchStep(index, trip, call, workspace, stream);
}

void Callable::launchStep(size_t index, int64_t trip, const Call &call,
                          std::span<std::byte> workspace,
                          mlac_stream stream) const {
  const LaunchStep &step = function.steps[index];
  int64_t blocks = step.blocks.evaluate(call);
  if (blocks == 0)
    return;
  if (blocks < 0 || blocks > INT32_MAX)
    fail(MLAC_ERROR_ARGUMENT, "these operands need ", blocks,
         " blocks; a launch has from 0 to ", INT32_MAX);

  std::array<ParameterValue, kMaxParameters> values;
  std::array<void *, kMaxParameters + (2 * kMaxTensorMaps)> addresses;
  for (size_t i = 0; i < step.parameters.size(); ++i) {
    values[i] = evaluate(step.parameters[i], trip, call, workspace);
    addresses[i] = &values[i];
  }
  std::array<EncodedMap, kMaxTensorMaps> maps;
  std::array<int32_t, kMaxTensorMaps> areMade;
  for (size_t i = 0, next = step.parameters.size(); i < step.tensorMaps.size();
       ++i) {
    std::optional<TensorMap> map =
        describe(step.tensorMaps[i], call, workspace);
    maps[i] = {};
    areMade[i] = map && module.encode(*map, maps[i]);
    addresses[next++] = &maps[i];
    addresses[next++] = &areMade[i];
  }
  module.launch({function, call, workspace, step, kernels[index],
                 static_cast<int32_t>(blocks), addresses.data(), stream});
}
