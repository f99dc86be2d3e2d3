// The reads of LDS that transpose an operand for an MFMA.

#include "runtime/Simulator/amd/Wave.h"

namespace mlac::sim::amd {

/// Operands: result, address. The elements that a row of lanes points to are a
/// matrix of 16 columns, by rows, and each lane gets one column.
static Behavior decodeRead(const Qualifiers &qualifiers) {
  unsigned bits = std::stoul(qualifiers[0]);
  return onWholeWave([bits](Thread &thread, std::span<Thread> lanes) {
    SharedMemory &shared = thread.getBlock().getShared();
    for (unsigned first = 0; first < kWaveSize; first += kRowSize) {
      std::array<Slot, kRowSize> slots;
      for (unsigned i = 0; i < kRowSize; ++i)
        std::memcpy(&slots[i],
                    shared.access(thread.getAccessor(), AccessKind::Read,
                                  lanes[first + i].getOperands().get(1),
                                  sizeof(Slot), sizeof(Slot)),
                    sizeof(Slot));
      Operands matrix(slots.data(), slots.size());
      for (unsigned i = 0; i < kRowSize; ++i) {
        Slot column = 0;
        for (unsigned row = 0; row < 64 / bits; ++row)
          column |= Slot{matrix.getElement(0, row * kRowSize + i, bits)}
                    << row * bits;
        lanes[first + i].getOperands().set(0, column);
      }
    }
  });
}

Models getTransposedReadModels() {
  return {
      {"llvm.amdgcn.ds.read.tr(16).b64.v4(?:i|f|bf)16", decodeRead, kFromCdna4},
      {"llvm.amdgcn.ds.read.tr(4|8).b64.v2i32", decodeRead, kFromCdna4},
  };
}

} // namespace mlac::sim::amd
