// LLVM instructions that would stop the host process itself.

#include "runtime/Simulator/Model.h"

namespace mlac::sim {

Models getTrapModels() {
  return {
      {"llvm.trap|trap|unreachable",
       always([](Thread &, Operands) { violate("the kernel trapped"); })},
      // The operand says whether the division that follows is undefined.
      {"[su](?:div|rem)", always([](Thread &, Operands operands) {
         if (operands.get(0))
           violate("division by zero, or overflow");
       })},
  };
}

} // namespace mlac::sim
