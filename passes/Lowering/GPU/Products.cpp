// Expands a tile's MMA into the instructions of its atom. Coordinates here are
// the instructions': (m, n) in the result, and (m or n, k) in an operand.

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "passes/Lowering/Decode.h"
#include "passes/Lowering/GPU/Thread.h"

#include <map>
#include <numeric>

using namespace mlir;
using namespace mlac::tile;

namespace mlac {

SmallVector<int64_t> getSpareWarps(const MatrixAtom &atom,
                                   const ThreadLayout &result, int axis) {
  SmallVector<int64_t> images = llvm::map_to_vector(
      result.getWarps(), [&](Coord image) { return image[axis]; });
  std::fill_n(images.begin(), llvm::Log2_64(atom.getWarps()), 0);
  return images;
}

/// The registers for a temporary accumulator, where an atom
/// `hasNarrowAccumulator`. With more, kernels spill.
constexpr int64_t kApartRegisters = 16;

namespace {

/// Cuts an operand, or its scales, into the fragments that instructions take.
class Fragments {
public:
  /// `tile` is `side`'s operand or its scales.
  Fragments(Emitter &b, const Thread &thread, const MatrixAtom &atom,
            const MatrixAtom::Operand &operand, Side side, Value tile,
            MmaOperandFn getFactor, const Registers &result, bool isLoaded);

  /// If `wider` is not null, FP8 is widened to that.
  Fragment get(int64_t outer, int64_t k, FloatType wider = nullptr);

private:
  SmallVector<Value> widen(ArrayRef<Value> codes, FloatType to);
  Coord locate(int64_t outer, int64_t k) const {
    return Coord::along(side.reductionAxis, k, outer);
  }
  Value read(Slot slot, Coord element);

  Emitter &b;
  const Thread &thread;
  const MatrixAtom::Operand &operand;
  Side side;
  Coord unit;
  Factor factor;
  /// Whether it passes through registers, if it is in shared memory.
  bool isLoaded;
  /// Shared memory is read in blocks like this one, each at its first use.
  Registers block;
  std::map<Coord, Registers> blocks;
};

/// An instruction's A or B.
struct Input {
  Fragment get(int64_t outer, int64_t k) {
    Fragment fragment = codes.get(outer, k, wider);
    if (scales)
      std::get<SmallVector<Value>>(fragment).append(
          std::get<SmallVector<Value>>(scales->get(outer, k)));
    return fragment;
  }

  Fragments codes;
  std::optional<Fragments> scales;
  /// The type that the instruction takes, if the codes are narrower.
  FloatType wider;
};

/// The instructions that accumulate into one part of the result.
struct Chain {
  int64_t m, n, width;
  SmallVector<Value> acc;
  SmallVector<std::pair<Fragment, Fragment>, 0> steps;
};

class MmaEmitter {
public:
  MmaEmitter(Emitter &b, const Thread &thread, MmaOp op, MmaOperandFn getFactor,
             Registers &result)
      : b(b), op(op), product(op.describe()),
        atom(*thread.gpu.findMatrixAtom(op.getAtom())), result(result),
        registers(thread.registers),
        as(makeInput(thread, getFactor, /*isA=*/true)),
        bs(makeInput(thread, getFactor, /*isA=*/false)) {}

  void emit();

private:
  Input makeInput(const Thread &thread, MmaOperandFn getFactor, bool isA);
  bool sumsApart() {
    return op.getAcc() && atom.getShape().hasNarrowAccumulator;
  }
  void planChains();
  void fetch(MutableArrayRef<Chain> batch);
  void start(MutableArrayRef<Chain> batch);
  void emitApart();
  void emitInStep(MutableArrayRef<Chain> batch);
  void emitSynchronous();

  SmallVector<Value *> getAccumulator(const Chain &chain);
  std::pair<Fragment, Fragment> getStep(const Chain &chain, int64_t k) {
    return {as.get(chain.m, k), bs.get(chain.n, k)};
  }
  void multiply(Chain &chain) {
    chain.acc = atom.multiply(b, as.wider ? as.wider : product.a.getElement(),
                              chain.width, chain.steps, chain.acc);
  }

  Emitter &b;
  MmaOp op;
  Product product;
  const MatrixAtom &atom;
  Registers &result;
  int64_t registers;
  Input as, bs;
  SmallVector<Chain, 0> chains;
};

} // namespace

Fragments::Fragments(Emitter &b, const Thread &thread, const MatrixAtom &atom,
                     const MatrixAtom::Operand &operand, Side side, Value tile,
                     MmaOperandFn getFactor, const Registers &result,
                     bool isLoaded)
    : b(b), thread(thread), operand(operand), side(side),
      unit(side.getUnit(tile)), factor(getFactor(tile)), isLoaded(isLoaded) {
  Slot *slot = std::get_if<Slot>(&factor);
  if (!slot)
    return;
  SmallVector<int64_t> warps =
      getSpareWarps(atom, result.layout, side.resultAxis);
  if (!isLoaded) {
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
  outer = std::max({outer, unit[1 - side.reductionAxis],
                    ThreadLayout(operand.lanes, {}).getThreadMask(0) + 1});
  block = Registers::of(
      locate(llvm::PowerOf2Ceil(outer), atom.getShape().k) / unit,
      operand
          .getOperandLayout(result.layout, side.resultAxis, side.reductionAxis)
          .coarsen(unit));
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

/// Codes are regrouped just as they were loaded, which costs no instructions:
/// in pairs if k runs along a row, and else in words.
SmallVector<Value> Fragments::widen(ArrayRef<Value> codes, FloatType to) {
  size_t loaded = side.reductionAxis == 1 ? 2 : 4;
  SmallVector<Value> words;
  for (; !codes.empty(); codes = codes.drop_front(loaded)) {
    Value word =
        b.zeroExtend(LLVM::BitcastOp::create(b, b.getIntegerType(8 * loaded),
                                             b.pack(codes.take_front(loaded))),
                     b.getI32Type());
    for (int pair : llvm::seq<int>(loaded / 2))
      words.append(b.toWords(
          b.unpack(b.convert(widenPair(b, thread.gpu, word, pair,
                                       cast<FloatType>(side.getElement()), to),
                             VectorType::get(2, to)))));
  }
  return words;
}

Fragment Fragments::get(int64_t outer, int64_t k, FloatType wider) {
  const Slot *slot = std::get_if<Slot>(&factor);
  if (slot && !isLoaded)
    return SharedFragment{slot->address, slot->getLayout(),
                          locate(outer, k) / unit, side.reductionAxis};
  SmallVector<Value> elements;
  for (Coord offset : operand.elements) {
    if (offset.column() % unit[side.reductionAxis] != 0)
      continue;
    Coord element = locate(outer + offset.row(), k + offset.column()) / unit;
    elements.push_back(slot ? read(*slot, element)
                            : std::get<Registers>(factor)[element]);
  }
  if (wider)
    return widen(elements, wider);
  // A scale is a word's low byte.
  if (elements.size() == 1)
    return SmallVector{b.zeroExtend(elements.front(), b.getI32Type())};
  return b.toWords(elements);
}

Input MmaEmitter::makeInput(const Thread &thread, MmaOperandFn getFactor,
                            bool isA) {
  const MatrixAtom::Shape &shape = atom.getShape();
  Side side = isA ? product.a : product.b;
  bool isLoaded = !shape.readsShared || (isA && shape.loadsA);
  Input input{{b, thread, atom, isA ? shape.a : shape.b, side, side.factor,
               getFactor, result, isLoaded}};
  if (side.scales && shape.scaling)
    input.scales.emplace(b, thread, atom, shape.scaling->operand, side,
                         side.scales, getFactor, result, isLoaded);
  if (Type ofB = product.b.getElement();
      MatrixAtom::isHalf(ofB) && side.getElement() != ofB)
    input.wider = cast<FloatType>(ofB);
  return input;
}

/// Covers the first warps' piece of the result with the widest instructions.
void MmaEmitter::planChains() {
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
  // An assembler needs each instruction to fit the registers that a thread has
  // before any are traded.
  int64_t room = sumsApart() ? kApartRegisters : registers - 1;
  int64_t widest = shape.maxN;
  while (widest > shape.nStep &&
         std::ssize(atom.getAccumulatorElements(widest)) > room)
    widest /= 2;
  for (int64_t m : getOwn(product.a, shape.m))
    for (int64_t n : getOwn(product.b, shape.nStep)) {
      if (chains.empty() || chains.back().width == widest ||
          chains.back().m != m || chains.back().n + chains.back().width != n)
        chains.push_back({m, n, 0});
      chains.back().width += shape.nStep;
    }
}

SmallVector<Value *> MmaEmitter::getAccumulator(const Chain &chain) {
  return llvm::map_to_vector(
      atom.getAccumulatorElements(chain.width), [&](Coord element) {
        return &result[Coord::along(product.a.resultAxis,
                                    chain.m + element.row(),
                                    chain.n + element.column())];
      });
}

void MmaEmitter::fetch(MutableArrayRef<Chain> batch) {
  for (Chain &chain : batch)
    for (int64_t k = 0; k < product.depth; k += atom.getShape().k)
      chain.steps.push_back(getStep(chain, k));
}

void MmaEmitter::start(MutableArrayRef<Chain> batch) {
  SmallVector<Value *> written;
  for (Chain &chain : batch) {
    if (op.getAcc() && !isa<FutureType>(op.getAcc().getType()))
      llvm::append_range(written, llvm::make_pointer_range(chain.acc));
    for (auto &step : chain.steps)
      if (auto *words = std::get_if<SmallVector<Value>>(&step.first))
        llvm::append_range(written, llvm::make_pointer_range(*words));
  }
  atom.begin(b, written);
  for (Chain &chain : batch)
    multiply(chain);
  atom.end(b);
}

/// Accumulates from zero, and adds that to the result in f32, since the
/// instruction's own accumulator is too short. A few chains run at a time,
/// since their sums need registers beside the result's.
void MmaEmitter::emitApart() {
  if (isa<FutureType>(op.getAcc().getType()))
    result.values = atom.await(b, /*pending=*/0, result.values);
  size_t size =
      llvm::divideCeil(kApartRegisters, getAccumulator(chains.front()).size());
  MutableArrayRef<Chain> rest = chains;
  fetch(rest.take_front(size));
  while (!rest.empty()) {
    MutableArrayRef<Chain> batch = rest.take_front(size);
    rest = rest.drop_front(batch.size());
    start(batch);
    fetch(rest.take_front(size));
    SmallVector<Value *> totals;
    SmallVector<Value> sums;
    for (const Chain &chain : batch) {
      totals.append(getAccumulator(chain));
      sums.append(chain.acc);
    }
    for (auto [total, sum] :
         llvm::zip_equal(totals, atom.await(b, /*pending=*/0, sums)))
      *total = b.add(*total, sum);
  }
}

/// One step of every chain at a time, so that a fragment is soon dead, and
/// consecutive instructions do not wait for each other.
void MmaEmitter::emitInStep(MutableArrayRef<Chain> batch) {
  for (int64_t k = 0; k < product.depth; k += atom.getShape().k)
    for (Chain &chain : batch) {
      chain.steps = {getStep(chain, k)};
      multiply(chain);
    }
}

void MmaEmitter::emitSynchronous() {
  // The operand with fewer fragments stays in registers while the other
  // streams.
  auto count = [&](int64_t Chain::*start) -> int64_t {
    return llvm::SmallDenseSet<int64_t>(
               llvm::from_range, llvm::map_range(chains, std::mem_fn(start)))
        .size();
  };
  int64_t ofA = count(&Chain::m), ofB = count(&Chain::n);
  if (ofA < ofB)
    std::ranges::sort(chains, {}, [](const Chain &chain) {
      return std::pair(chain.n, chain.m);
    });
  // A widened A stays whole if it is smaller than the result, which can then be
  // used up a square of fragments at a time.
  const MatrixAtom::Shape &shape = atom.getShape();
  if (!shape.widens || ofA >= ofB || product.depth >= 2 * ofB * shape.nStep)
    return emitInStep(chains);
  for (int64_t part : llvm::seq(llvm::divideCeilSigned(ofB, ofA)))
    emitInStep(MutableArrayRef(chains)
                   .drop_front(part * ofA * ofA)
                   .take_front(ofA * ofA));
}

void MmaEmitter::emit() {
  planChains();
  if (sumsApart())
    return emitApart();
  if (op.getAcc())
    for (Chain &chain : chains)
      for (Value *initial : getAccumulator(chain))
        chain.acc.push_back(*initial);
  if (atom.getShape().readsShared) {
    fetch(chains);
    start(chains);
  } else {
    emitSynchronous();
  }
  for (const Chain &chain : chains)
    for (auto [to, value] : llvm::zip(getAccumulator(chain), chain.acc))
      *to = value;
}

void emitMma(Emitter &b, const Thread &thread, MmaOp op, MmaOperandFn getFactor,
             Registers &acc) {
  MmaEmitter(b, thread, op, getFactor, acc).emit();
}

} // namespace mlac
