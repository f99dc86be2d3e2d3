// How a slot lies in tensor memory.

#ifndef MLAC_PASSES_SUPPORT_TENSORSLOT_H
#define MLAC_PASSES_SUPPORT_TENSORSLOT_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/GpuTarget.h"

namespace mlac {

/// The results of an atom's instructions, with those for the first rows of A
/// first. Here (m, n) is in the instructions' terms.
struct TensorSlot {
  /// Reports an error unless the ring names an atom that fits it.
  static std::optional<TensorSlot> of(tile::RingOp ring, const GpuTarget &gpu) {
    const MatrixAtom *atom = gpu.findMatrixAtom(ring.getAtom().value_or(""));
    int mAxis = ring.getSwapped();
    Coord size = Coord::ofShape(ring.getType().getSlot().getShape());
    if (!atom || !atom->getShape().isIssued ||
        size[mAxis] % atom->getShape().m ||
        size[1 - mAxis] % atom->getShape().nStep) {
      ring.emitOpError() << "needs an atom of '" << gpu.getName()
                         << "' that can fill it; run mla-select-atoms first";
      return std::nullopt;
    }
    return TensorSlot{*atom, mAxis, size[mAxis], size[1 - mAxis]};
  }

  int64_t getColumn(int64_t atM, int64_t atN) const {
    return atM / atom.getShape().m * n + atN;
  }
  int64_t countColumns() const { return getColumn(m, 0); }

  const MatrixAtom &atom;
  /// The tile's axis that m runs along.
  int mAxis;
  int64_t m, n;
};

} // namespace mlac

#endif // MLAC_PASSES_SUPPORT_TENSORSLOT_H
