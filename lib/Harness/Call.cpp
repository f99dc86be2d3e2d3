#include "lib/Harness/Call.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/TypeUtilities.h"

#include <cstring>

using namespace mlir;

namespace mlac::run {

/// Every float made of this byte is a NaN.
constexpr char kPoison = '\xff';

Error toError(mlac_status status) {
  return status == MLAC_OK ? Error::success()
                           : makeError("{0}", mlac_last_error());
}

static Type getType(const mlac_operand &operand, MLIRContext &context) {
  Type element = parseType(mlac_type_name(operand.type), &context);
  if (operand.rank == MLAC_SCALAR)
    return element;
  Shape shape(operand.shape, operand.shape + operand.rank);
  llvm::replace(shape, int64_t{MLAC_ANY_SIZE}, ShapedType::kDynamic);
  return RankedTensorType::get(shape, element);
}

Signature getSignature(const mlac_function *function, MLIRContext &context) {
  Signature signature;
  size_t argumentCount = mlac_function_argument_count(function);
  for (size_t i = 0; const auto *operand = mlac_function_operand(function, i);
       ++i)
    (i < argumentCount ? signature.arguments : signature.results)
        .push_back(
            {operand->name, getType(*operand, context), operand->written != 0});
  return signature;
}

Expected<void *> Call::upload(ArrayRef<char> bytes) {
  void *address = nullptr;
  if (Error error = toError(mlac_allocate(device, bytes.size(), &address)))
    return error;
  memory.emplace_back(address, Free{device});
  if (Error error = toError(
          mlac_copy_to_device(device, address, bytes.data(), bytes.size())))
    return error;
  return address;
}

Error Call::addArguments(ArrayRef<NamedTensor> inputs) {
  const mlac_function *function = mlac_callable_function(callable);
  for (auto [index, input] : llvm::enumerate(inputs)) {
    const mlac_operand *operand = mlac_function_operand(function, index);
    ArrayRef<char> bytes = input.tensor.getBytes();
    mlac_value &value = arguments.emplace_back(
        mlac_value{operand->type, operand->rank, device});
    if (operand->rank == MLAC_SCALAR) {
      std::memcpy(&value.i64, bytes.data(), bytes.size());
      continue;
    }
    int64_t stride = 1;
    for (int axis : llvm::reverse(llvm::seq(operand->rank))) {
      value.shape[axis] = input.tensor.getShape()[axis];
      value.strides[axis] = stride;
      stride *= value.shape[axis];
    }
    if (Error error = upload(bytes).moveInto(value.data))
      return error;
    if (!operand->written)
      continue;
    Expected<Tensor> copy = input.tensor.clone();
    if (!copy)
      return copy.takeError();
    outputs.push_back({value.data, {input.name, *copy}});
  }
  return Error::success();
}

Error Call::addResults(ArrayRef<Operand> operands) {
  results.resize(operands.size());
  if (Error error =
          toError(mlac_infer(callable, arguments.data(), arguments.size(),
                             results.data(), results.size(), &workspaceSize)))
    return error;
  for (auto [operand, value] : llvm::zip_equal(operands, results)) {
    Expected<Tensor> tensor = Tensor::create(getElementTypeOrSelf(operand.type),
                                             ArrayRef(value.shape, value.rank));
    if (!tensor)
      return tensor.takeError();
    llvm::fill(tensor->getBytes(), kPoison);
    if (Error error = upload(tensor->getBytes()).moveInto(value.data))
      return error;
    outputs.push_back({value.data, {operand.name, *tensor}});
  }
  return upload(std::vector<char>(workspaceSize, kPoison)).moveInto(workspace);
}

Expected<Call> Call::create(const mlac_callable *callable, mlac_device device,
                            ArrayRef<NamedTensor> arguments,
                            ArrayRef<Operand> results) {
  Call call(callable, device);
  if (Error error = call.addArguments(arguments))
    return error;
  if (Error error = call.addResults(results))
    return error;
  return call;
}

Error Call::launch() {
  return toError(mlac_launch(callable, arguments.data(), arguments.size(),
                             results.data(), results.size(), workspace,
                             workspaceSize, /*stream=*/nullptr));
}

Expected<std::vector<NamedTensor>> Call::run() {
  if (Error error = launch())
    return error;
  if (Error error = toError(mlac_synchronize(device, /*stream=*/nullptr)))
    return error;
  std::vector<NamedTensor> copies;
  for (const auto &[address, copy] : outputs) {
    MutableArrayRef<char> bytes = copy.tensor.getBytes();
    if (Error error = toError(
            mlac_copy_from_device(device, bytes.data(), address, bytes.size())))
      return error;
    copies.push_back(copy);
  }
  return copies;
}

Error Call::refreshLastResult() {
  const auto &[address, copy] = outputs.back();
  MutableArrayRef<char> bytes = copy.tensor.getBytes();
  return toError(
      mlac_copy_from_device(device, bytes.data(), address, bytes.size()));
}

Expected<double> Call::timeBatch(size_t launches) {
  mlac_timer *timer = nullptr;
  if (Error error =
          toError(mlac_timer_start(device, /*stream=*/nullptr, &timer)))
    return error;
  Error launched = Error::success();
  for (size_t count = 0; !launched && count < launches; ++count)
    launched = launch();
  double seconds = 0;
  Error stopped = toError(mlac_timer_stop(timer, &seconds));
  if (Error error = joinErrors(std::move(launched), std::move(stopped)))
    return error;
  return seconds / static_cast<double>(launches);
}

Expected<std::pair<double, size_t>> Call::time() {
  constexpr size_t kMinLaunches = 3, kMaxLaunches = 51;
  constexpr double kEnoughSeconds = 1;

  std::vector<double> times;
  double total = 0;
  while (times.size() <
         (total < kEnoughSeconds ? kMaxLaunches : kMinLaunches)) {
    if (Error error = timeBatch(1).moveInto(times.emplace_back()))
      return error;
    total += times.back();
  }
  llvm::sort(times);
  return std::pair(times[times.size() / 2], times.size());
}

} // namespace mlac::run
