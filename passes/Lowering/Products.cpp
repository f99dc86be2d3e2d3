// Covering a product with a matrix atom's instructions.

#include "passes/Lowering/Thread.h"

using namespace mlir;
using namespace mlac::tile;

namespace mlac {
namespace {

/// Cuts a factor into the fragments that instructions take.
class Fragments {
public:
  /// `warps` says where each warp bit beyond one instruction's moves the
  /// fragment, on the axis that is not summed over.
  Fragments(Emitter &b, const Thread &thread, const Factor &factor,
            int reductionAxis, ArrayRef<int64_t> warps)
      : b(b), factor(factor), reductionAxis(reductionAxis) {
    Slot *slot = std::get_if<Slot>(&this->factor);
    if (!slot)
      return;
    auto getBytes = [&](int64_t outer) {
      return slot->getLayout().getOffset(locate(outer, 0)) *
             slot->type.getElementBytes();
    };
    slot->address =
        b.advance(slot->address, applyLinearMap(b, thread.warp,
                                                llvm::map_to_vector(warps, getBytes)));
  }

  /// `elements` are (outer, k) from the fragment's start.
  Fragment get(int64_t outer, int64_t k, ArrayRef<Coord> elements) {
    if (const Slot *slot = std::get_if<Slot>(&factor))
      return SharedFragment{slot->address, slot->getLayout(), locate(outer, k),
                            reductionAxis};
    const auto &tile = std::get<Registers>(factor);
    return b.toWords(llvm::map_to_vector(elements, [&](Coord element) {
      return tile[locate(outer + element.row(), k + element.column())];
    }));
  }

private:
  Coord locate(int64_t outer, int64_t k) const {
    return Coord::along(reductionAxis, k, outer);
  }

  Emitter &b;
  Factor factor;
  int reductionAxis;
};

/// The instructions that accumulate into one block of the result.
struct Chain {
  Coord origin;
  int64_t n;
  SmallVector<std::pair<Fragment, Fragment>, 0> steps;
};

} // namespace

/// Where the warp bits beyond one instruction's move it on `axis`.
static SmallVector<int64_t> getSpareWarps(const MatrixAtom &atom,
                                          const ThreadLayout &result, int axis) {
  SmallVector<int64_t> images = llvm::map_to_vector(
      result.getWarps(), [&](Coord image) { return image[axis]; });
  std::fill_n(images.begin(), llvm::Log2_64(atom.getWarps()), 0);
  return images;
}

static int64_t combineBits(ArrayRef<int64_t> images) {
  return std::reduce(images.begin(), images.end(), int64_t(0), std::bit_or());
}

/// Covers the first warps' share of the result with the widest instructions.
static SmallVector<Chain> planChains(const MatrixAtom &atom,
                                     const Registers &result) {
  const MatrixAtom::Shape &shape = atom.getShape();
  int64_t otherRows = combineBits(getSpareWarps(atom, result.layout, 0));
  int64_t otherColumns = combineBits(getSpareWarps(atom, result.layout, 1));
  SmallVector<Chain> chains;
  for (int64_t row = 0; row < result.shape.row(); row += shape.m)
    for (int64_t column = 0; column < result.shape.column();
         column += shape.nStep) {
      if ((row & otherRows) || (column & otherColumns))
        continue;
      Coord origin(row, column);
      if (chains.empty() || chains.back().n == shape.maxN ||
          chains.back().origin + Coord(0, chains.back().n) != origin)
        chains.push_back({origin, 0});
      chains.back().n += shape.nStep;
    }
  return chains;
}

void emitProduct(Emitter &b, const Thread &thread, MmaOp op, const Factor &lhs,
                 const Factor &rhs, Registers &acc) {
  const MatrixAtom &atom = *thread.gpu.findMatrixAtom(op.getAtom());
  Fragments a(b, thread, lhs, 1, getSpareWarps(atom, acc.layout, 0));
  Fragments bs(b, thread, rhs, op.getRhsReductionAxis(),
               getSpareWarps(atom, acc.layout, 1));
  SmallVector<Chain> chains = planChains(atom, acc);
  for (Chain &chain : chains)
    for (int64_t k = 0; k < op.getReductionSize(); k += atom.getShape().k)
      chain.steps.emplace_back(a.get(chain.origin.row(), k, atom.getAElements()),
                               bs.get(chain.origin.column(), k, {}));

  SmallVector<Value *> written;
  if (op.getAcc() && !isa<FutureType>(op.getAcc().getType()))
    llvm::append_range(written, llvm::make_pointer_range(acc.values));
  for (Chain &chain : chains)
    for (auto &step : chain.steps)
      if (auto *words = std::get_if<SmallVector<Value>>(&step.first))
        llvm::append_range(written, llvm::make_pointer_range(*words));
  atom.begin(b, written);

  for (const Chain &chain : chains) {
    SmallVector<Coord> elements = atom.getAccumulatorElements(chain.n);
    SmallVector<Value> values;
    if (op.getAcc())
      for (Coord element : elements)
        values.push_back(acc[chain.origin + element]);
    values = atom.multiply(b, op.getLhs().getType().getElementType(), chain.n,
                           chain.steps, values);
    for (auto [element, value] : llvm::zip(elements, values))
      acc[chain.origin + element] = value;
  }
  atom.end(b);
}

} // namespace mlac
