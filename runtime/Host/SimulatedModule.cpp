#include "runtime/Host/SimulatedModule.h"

#include "runtime/Host/Environment.h"
#include "runtime/Host/SharedLibrary.h"
#include "runtime/Operands.h"
#include "runtime/Simulator/Simulator.h"

#include <cstring>

using namespace mlac;
using namespace mlac::runtime;

static uint64_t readSeed() {
  return readSetting<uint64_t>("MLAC_SIM_SEED", 0, UINT64_MAX).value_or(0);
}

static int readSample() {
  return readSetting("MLAC_SIM_SAMPLE", 2, INT32_MAX).value_or(0);
}

static bool readWidensSums() {
  return readSetting("MLAC_SIM_F32_SUMS", 0, 1) == 1;
}

/// The memory that the kernel may touch.
static std::vector<sim::MemoryRange> getRanges(const Launch &launch) {
  const Function &function = launch.function;
  std::vector<sim::MemoryRange> ranges;
  for (size_t i = 0; i < function.operands.size(); ++i) {
    const Operand &operand = function.operands[i];
    if (operand.isScalar())
      continue;
    const mlac_value &tensor = launch.call.getOperand(i);
    Extent extent = getExtent(operand, tensor);
    ranges.push_back({static_cast<std::byte *>(tensor.data) + extent.begin,
                      static_cast<size_t>(extent.end) - extent.begin,
                      operand.info.written != 0, operand.name});
  }
  if (!launch.workspace.empty())
    ranges.push_back(
        {launch.workspace.data(), launch.workspace.size(), true, "workspace"});
  return ranges;
}

namespace {
class SimulatedModule final : public Module {
public:
  explicit SimulatedModule(const CodeObject &object) : library(object) {}

  /// Few, so that a persistent block runs several items even in a small test,
  /// but enough for rows to be split.
  int64_t getProcessorCount() const override {
    return readProcessorCount("MLAC_SIM_PROCESSORS").value_or(6);
  }

  /// The simulator finds kernels by name.
  void *getKernel(const LaunchStep &) override { return nullptr; }

  bool encode(const TensorMap &map, EncodedMap &encoded) const override {
    static_assert(sizeof map <= sizeof encoded);
    std::memcpy(encoded.bytes.data(), &map, sizeof map);
    return true;
  }

  void launch(const Launch &launch) const override {
    const LaunchStep &step = launch.step;
    std::vector<sim::MemoryRange> ranges = getRanges(launch);
    try {
      sim::run(library.getHandle(),
               {step.kernel, launch.blocks, step.threads, step.sharedBytes,
                launch.parameters, ranges, readSeed(), step.overlaps,
                readSample(), readWidensSums()});
    } catch (const sim::Fault &fault) {
      fail(MLAC_ERROR_FAULT, fault.what());
    }
  }

private:
  SharedLibrary library;
};
} // namespace

std::unique_ptr<Module>
mlac::runtime::loadInSimulator(const CodeObject &object) {
  return std::make_unique<SimulatedModule>(object);
}
