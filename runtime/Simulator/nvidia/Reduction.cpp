// red.global, an atomic update that returns nothing.

#include "runtime/Simulator/GlobalHistory.h"

#include <cmath>

namespace mlac::sim::nvidia {
namespace {

constexpr std::uint32_t kWordBytes = 4;

float flush(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.F, value)
                                                : value;
}

/// In global memory, f32 flushes subnormal inputs and results.
std::uint32_t addFloats(std::uint32_t a, std::uint32_t b) {
  return std::bit_cast<std::uint32_t>(
      flush(flush(std::bit_cast<float>(a)) + flush(std::bit_cast<float>(b))));
}

/// Qualifiers: the vector's length, if it is one, and the type.
/// Operands: the address, and the values.
Behavior decodeAdd(const Qualifiers &qualifiers) {
  std::uint32_t count = qualifiers[0].empty() ? 1 : std::stoi(qualifiers[0]);
  bool isFloat = qualifiers[1] == "f32";
  return [=](Thread &thread, Operands operands) {
    Block &block = thread.getBlock();
    GlobalHistory &history = block.getGrid().history;
    auto address = operands.get<Slot>(0);
    std::uint32_t size = count * kWordBytes;
    std::scoped_lock lock(history.atomicMutex);
    auto *words = reinterpret_cast<std::uint32_t *>(block.accessGlobal(
        thread, GlobalUse::AtomicWrite, address, size, size));
    for (std::size_t index = 0; index < count; ++index) {
      std::uint32_t value = operands.get(1 + index);
      words[index] =
          isFloat ? addFloats(words[index], value) : words[index] + value;
      history.send(thread, address + index * kWordBytes);
    }
  };
}

} // namespace

Models getReductionModels() {
  return {
      {"red.relaxed.gpu.global.add().(f32|s32)", decodeAdd},
      {"red.relaxed.gpu.global.add.v(2|4).(f32)", decodeAdd, kFromSm90},
  };
}

} // namespace mlac::sim::nvidia
