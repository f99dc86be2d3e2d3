// Instructions that one thread computes from its registers.

#include "runtime/Simulator/Model.h"
#include "runtime/Simulator/NarrowFloat.h"

#include <map>

namespace mlac::sim::nvidia {
namespace {

/// The host's functions stand in for the chip's, within its stated error.
Behavior decodeApproximation(const Qualifiers &qualifiers) {
  const std::map<std::string_view, float (*)(float)> functions = {
      {"ex2", [](float x) { return std::exp2(x); }},
      {"lg2", [](float x) { return std::log2(x); }},
      {"rcp", [](float x) { return 1 / x; }},
      {"tanh", [](float x) { return std::tanh(x); }}};
  auto *function = functions.at(qualifiers[0]);
  bool flushes = !qualifiers[1].empty();
  return [=](Thread &, Operands operands) {
    auto x = operands.get<float>(1);
    operands.set(0, flushes ? flushSubnormal(function(flushSubnormal(x)))
                            : function(x));
  };
}

/// Each nibble of the selector picks one of eight bytes; its top bit asks for
/// that byte's sign instead.
void permuteBytes(Thread &, Operands operands) {
  std::uint64_t bytes = std::uint64_t{operands.get(2)} << 32 | operands.get(1);
  std::uint32_t result = 0;
  for (unsigned position = 0; position < 4; ++position) {
    std::uint32_t selector = operands.get(3) >> 4 * position;
    std::uint32_t byte = bytes >> 8 * (selector & 7) & 0xff;
    if (selector & 8)
      byte = byte & 0x80 ? 0xff : 0;
    result |= byte << 8 * position;
  }
  operands.set(0, result);
}

} // namespace

Models getArithmeticModels() {
  return {
      {"(?:llvm.nvvm.)?(ex2|lg2|rcp|tanh).approx(.ftz)?.f(?:32)?",
       decodeApproximation},
      {"llvm.nvvm.prmt|prmt.b32", always(permuteBytes)},
  };
}

} // namespace mlac::sim::nvidia
