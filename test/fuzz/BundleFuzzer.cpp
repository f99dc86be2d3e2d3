// Reads a bundle, and walks each function's plan on a device that runs nothing.

#include "runtime/Callable.h"
#include "runtime/Container.h"
#include "runtime/Error.h"
#include "runtime/Operands.h"
#include "test/fuzz/Fuzzer.h"

#include <algorithm>
#include <cstring>
#include <zlib.h>

using namespace mlac::runtime;
using mlac::fuzz::require;

static constexpr mlac_device kDevice = {MLAC_HOST, 0};
static constexpr int64_t kProcessors = 132;
/// A plan may rightly repeat its steps for longer than a fuzzer can wait.
static constexpr int64_t kMaxTrips = 4;
/// Stands for every tensor and the workspace, which nothing reads.
alignas(256) static std::byte memory;

namespace {
class IdleModule : public Module {
  int64_t getProcessorCount() const override { return kProcessors; }
  void *getKernel(const LaunchStep &) override { return nullptr; }
  void launch(const Launch &launch) const override {
    require(launch.blocks > 0, "a launch has blocks");
  }
};
} // namespace

/// `size` is the value of an integer, and of each size that the function leaves
/// free.
static mlac_value makeArgument(const Operand &operand, int64_t size) {
  mlac_value value{operand.info.type, operand.info.rank, kDevice};
  if (operand.isScalar()) {
    value.i64 = size;
    return value;
  }
  value.data = &memory;
  uint64_t stride = 1;
  for (int axis = value.rank - 1; axis >= 0; --axis) {
    int64_t fixed = operand.info.shape[axis];
    value.shape[axis] = fixed == MLAC_ANY_SIZE ? size : fixed;
    value.strides[axis] = static_cast<int64_t>(stride);
    stride *= value.shape[axis];
  }
  return value;
}

static void walkPlan(const Function &function, int64_t size) {
  IdleModule module;
  Callable callable(function, kDevice, module);
  std::vector<mlac_value> arguments, results(function.getResults().size());
  for (const Operand &operand : function.getArguments())
    arguments.push_back(makeArgument(operand, size));
  size_t workspace = callable.infer(arguments, results);
  for (mlac_value &result : results)
    result.data = &memory;

  Call call(arguments, results, kProcessors, function.values);
  checkOperands(function, call, kDevice);
  if (std::ranges::all_of(function.loops, [&](const Loop &loop) {
        return loop.count.evaluate(call) <= kMaxTrips;
      }))
    callable.launch(arguments, results, {&memory, workspace}, nullptr);
}

static void walkPlans(const Manifest &manifest) {
  for (const Function &function : manifest.functions) {
    for (const Operand &operand : function.operands)
      require(operand.name == operand.info.name, "an operand keeps its name");
    for (int64_t size : {0L, 1L, 64L, 1L << 31, INT64_MAX}) {
      try {
        walkPlan(function, size);
      } catch (const Error &error) {
        require(error.status == MLAC_ERROR_ARGUMENT,
                "a call fails only for its arguments", error.what());
      }
    }
  }
}

/// Mends the checksum first, since no mutation would get past it.
static bool testContainer(std::string bytes) {
  constexpr size_t kChecksumAt = 12, kSummedFrom = 16;
  if (bytes.size() >= kSummedFrom) {
    uint32_t checksum =
        crc32_z(0, reinterpret_cast<const Bytef *>(bytes.data()) + kSummedFrom,
                bytes.size() - kSummedFrom);
    std::memcpy(&bytes[kChecksumAt], &checksum, sizeof(checksum));
  }
  try {
    walkPlans(parseContainer(bytes));
    return true;
  } catch (const Error &error) {
    require(error.status == MLAC_ERROR_BUNDLE, "the error blames the bundle",
            error.what());
    return false;
  }
}

bool mlac::fuzz::testInput(std::string_view input) {
  using namespace std::string_literals;
  if (input.starts_with('{'))
    return testContainer("MLACBNDL\1\0\0\0\0\0\0\0"s + prefixHeaderSize(input));
  return testContainer(std::string(input));
}
