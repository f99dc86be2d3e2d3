// Instructions that one lane computes from its registers.

#include "runtime/Simulator/Model.h"
#include "runtime/Simulator/NarrowFloat.h"

namespace mlac::sim::amd {
namespace {

/// The host's function stands in for the chip's, which knows no subnormals.
auto approximate(float (*function)(float)) {
  return always([function](Thread &, Operands operands) {
    operands.set(
        0, flushSubnormal(function(flushSubnormal(operands.get<float>(1)))));
  });
}

} // namespace

Models getArithmeticModels() {
  return {
      {"llvm.amdgcn.exp2.f32",
       approximate([](float x) { return std::exp2(x); })},
      {"llvm.amdgcn.log.f32",
       approximate([](float x) { return std::log2(x); })},
      {"llvm.amdgcn.rcp.f32", approximate([](float x) { return 1 / x; })},
  };
}

} // namespace mlac::sim::amd
