// Covering a product with a matrix atom's instructions. Coordinates here are
// the instructions': (m, n) in the result, and (m or n, k) in a factor.

#include "passes/Lowering/Thread.h"

#include <map>
#include <numeric>

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

/// Where the warp bits beyond one instruction's move it on the result's `axis`.
static SmallVector<int64_t>
getSpareWarps(const MatrixAtom &atom, const ThreadLayout &result, int axis) {
  SmallVector<int64_t> images = llvm::map_to_vector(
      result.getWarps(), [&](Coord image) { return image[axis]; });
  std::fill_n(images.begin(), llvm::Log2_64(atom.getWarps()), 0);
  return images;
}

namespace {

/// Cuts a factor into the fragments that instructions take.
class Fragments {
public:
  Fragments(Emitter &b, const Thread &thread, const MatrixAtom &atom,
            const MatrixAtom::Operand &operand, Side side, Factor factor,
            const Registers &result);

  Fragment get(int64_t outer, int64_t k);

private:
  Coord locate(int64_t outer, int64_t k) const {
    return Coord::along(side.reductionAxis, k, outer);
  }
  Value read(Slot slot, Coord element);

  Emitter &b;
  const Thread &thread;
  const MatrixAtom &atom;
  const MatrixAtom::Operand &operand;
  Side side;
  Factor factor;
  /// Shared memory is read in blocks like this one, each at its first use.
  Registers block;
  std::map<Coord, Registers> blocks;
};

/// The instructions that accumulate into one part of the result.
struct Chain {
  int64_t m, n, width;
  SmallVector<Value> acc;
  SmallVector<std::pair<Fragment, Fragment>, 0> steps;
};

class Product {
public:
  Product(Emitter &b, const Thread &thread, MmaOp op, const Factor &factorA,
          const Factor &factorB, Registers &result)
      : b(b), op(op), atom(*thread.gpu.findMatrixAtom(op.getAtom())),
        result(result), registers(thread.registers),
        as(b, thread, atom, atom.getShape().a, op.getA(), factorA, result),
        bs(b, thread, atom, atom.getShape().b, op.getB(), factorB, result) {}

  void emit();

private:
  void planChains();
  void emitAsynchronous();
  void emitSynchronous();

  SmallVector<Value *> getAccumulator(const Chain &chain);
  std::pair<Fragment, Fragment> getStep(const Chain &chain, int64_t k) {
    return {as.get(chain.m, k), bs.get(chain.n, k)};
  }
  void multiply(Chain &chain) {
    chain.acc = atom.multiply(b, op.getLhs().getType().getElementType(),
                              chain.width, chain.steps, chain.acc);
  }

  Emitter &b;
  MmaOp op;
  const MatrixAtom &atom;
  Registers &result;
  int64_t registers;
  Fragments as, bs;
  SmallVector<Chain, 0> chains;
};

} // namespace

Fragments::Fragments(Emitter &b, const Thread &thread, const MatrixAtom &atom,
                     const MatrixAtom::Operand &operand, Side side,
                     Factor factor, const Registers &result)
    : b(b), thread(thread), atom(atom), operand(operand), side(side),
      factor(std::move(factor)) {
  Slot *slot = std::get_if<Slot>(&this->factor);
  if (!slot)
    return;
  SmallVector<int64_t> warps =
      getSpareWarps(atom, result.layout, side.resultAxis);
  if (atom.getShape().readsShared) {
    for (int64_t &image : warps)
      image = slot->getLayout().getOffset(locate(image, 0)) *
              slot->type.getElementBytes();
    slot->address =
        b.advance(slot->address, applyLinearMap(b, thread.warp, warps));
    return;
  }
  // As much as one matrix move can bring, if the warp needs that much.
  int64_t outer = std::gcd<int64_t>(16, result.shape[side.resultAxis]);
  for (int64_t image : warps)
    outer = std::gcd(outer, image);
  block = {locate(outer, atom.getShape().k),
           operand.getFactorLayout(result.layout, side.resultAxis,
                                   side.reductionAxis)};
  block.values.resize(block.getElements().size());
}

Value Fragments::read(Slot slot, Coord element) {
  Coord within(element.row() % block.shape.row(),
               element.column() % block.shape.column());
  Coord origin(element.row() - within.row(),
               element.column() - within.column());
  auto [found, isNew] = blocks.try_emplace(origin, block);
  if (isNew)
    emitRead(b, thread, slot, origin, found->second);
  return found->second[within];
}

Fragment Fragments::get(int64_t outer, int64_t k) {
  const Slot *slot = std::get_if<Slot>(&factor);
  if (slot && atom.getShape().readsShared)
    return SharedFragment{slot->address, slot->getLayout(), locate(outer, k),
                          side.reductionAxis};
  return b.toWords(llvm::map_to_vector(operand.elements, [&](Coord offset) {
    Coord element = locate(outer + offset.row(), k + offset.column());
    return slot ? read(*slot, element) : std::get<Registers>(factor)[element];
  }));
}

/// Covers the first warps' share of the result with the widest instructions.
void Product::planChains() {
  const MatrixAtom::Shape &shape = atom.getShape();
  auto getOwn = [&](Side side, int64_t step) {
    int64_t others = 0;
    for (int64_t image : getSpareWarps(atom, result.layout, side.resultAxis))
      others |= image;
    SmallVector<int64_t> own;
    for (int64_t start = 0; start < result.shape[side.resultAxis];
         start += step)
      if (!(start & others))
        own.push_back(start);
    return own;
  };
  // An assembler wants room for an instruction before any registers are traded.
  int64_t widest = shape.maxN;
  while (widest > shape.nStep &&
         std::ssize(atom.getAccumulatorElements(widest)) >= registers)
    widest /= 2;
  for (int64_t m : getOwn(op.getA(), shape.m))
    for (int64_t n : getOwn(op.getB(), shape.nStep)) {
      if (chains.empty() || chains.back().width == widest ||
          chains.back().m != m || chains.back().n + chains.back().width != n)
        chains.push_back({m, n, 0});
      chains.back().width += shape.nStep;
    }
}

SmallVector<Value *> Product::getAccumulator(const Chain &chain) {
  return llvm::map_to_vector(
      atom.getAccumulatorElements(chain.width), [&](Coord element) {
        return &result[Coord::along(op.getA().resultAxis,
                                    chain.m + element.row(),
                                    chain.n + element.column())];
      });
}

void Product::emitAsynchronous() {
  SmallVector<Value *> written;
  for (Chain &chain : chains) {
    for (int64_t k = 0; k < op.getReductionSize(); k += atom.getShape().k)
      chain.steps.push_back(getStep(chain, k));
    if (op.getAcc() && !isa<FutureType>(op.getAcc().getType()))
      llvm::append_range(written, llvm::make_pointer_range(chain.acc));
    for (auto &step : chain.steps)
      if (auto *words = std::get_if<SmallVector<Value>>(&step.first))
        llvm::append_range(written, llvm::make_pointer_range(*words));
  }
  atom.begin(b, written);
  for (Chain &chain : chains)
    multiply(chain);
  atom.end(b);
}

/// One step of every chain at a time, so that a fragment is soon dead, and
/// consecutive instructions do not wait for each other.
void Product::emitSynchronous() {
  // The factor with fewer fragments stays in registers while the other streams.
  auto count = [&](int64_t Chain::*start) {
    return llvm::SmallDenseSet<int64_t>(
               llvm::from_range, llvm::map_range(chains, std::mem_fn(start)))
        .size();
  };
  if (count(&Chain::m) < count(&Chain::n))
    std::ranges::sort(chains, {}, [](const Chain &chain) {
      return std::pair(chain.n, chain.m);
    });
  for (int64_t k = 0; k < op.getReductionSize(); k += atom.getShape().k)
    for (Chain &chain : chains) {
      chain.steps = {getStep(chain, k)};
      multiply(chain);
    }
}

void Product::emit() {
  planChains();
  if (op.getAcc())
    for (Chain &chain : chains)
      for (Value *initial : getAccumulator(chain))
        chain.acc.push_back(*initial);
  if (atom.getShape().readsShared)
    emitAsynchronous();
  else
    emitSynchronous();
  for (const Chain &chain : chains)
    for (auto [to, value] : llvm::zip(getAccumulator(chain), chain.acc))
      *to = value;
}

void emitProduct(Emitter &b, const Thread &thread, MmaOp op,
                 const Factor &factorA, const Factor &factorB, Registers &acc) {
  Product(b, thread, op, factorA, factorB, acc).emit();
}

} // namespace mlac
