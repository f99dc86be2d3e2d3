// Blackwell's tensor memory. An address is `lane << 16 | column`, and counts
// from 0, since a block takes all the columns.

#include "lib/Target/NVIDIA/Descriptors.h"
#include "lib/Target/NVIDIA/NvidiaTarget.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;

namespace mlac::nvidia {

Value pointToTensorMemory(Emitter &b, Value address) {
  return LLVM::IntToPtrOp::create(
      b,
      b.getType<LLVM::LLVMPointerType>(unsigned(NVVM::NVVMMemorySpace::Tensor)),
      address);
}

static Value call(Emitter &b, const Twine &name, ValueRange operands = {},
                  Type result = {}) {
  return b.call("llvm.nvvm.tcgen05." + name, operands, result);
}

/// Each of four warps reaches its own 32 lanes, and moves a band of 16 at a
/// time, in the layout of any other matrix instruction's result.
static SmallVector<Value> locateBands(Emitter &b, const MatrixAtom &atom,
                                      Value column) {
  constexpr int kLaneShift = 16, kBand = 16, kQuarters = 0x60;
  Value quarter =
      b.bitAnd(NVVM::ThreadIdXOp::create(b, b.getI32Type()), kQuarters);
  Value first = b.add(b.shift(quarter, kLaneShift), column);
  SmallVector<Value> bands;
  for (int64_t lane = 0; lane < atom.getShape().m / atom.getWarps();
       lane += kBand)
    bands.push_back(pointToTensorMemory(b, b.add(first, lane << kLaneShift)));
  return bands;
}

namespace {

class Tcgen05Memory final : public TensorMemory {
public:
  void allocate(Emitter &b, Value tmemAddress) const override {
    // Holding the columns while waiting would starve a block of the launch
    // ahead that has yet to allocate, and so deadlock.
    NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
    call(b, "alloc.shared.cg1", {tmemAddress, b.i32(kColumns)});
    call(b, "relinq.alloc.permit.cg1");
  }

  void free(Emitter &b) const override {
    call(b, "dealloc.cg1", {pointToTensorMemory(b, b.i32(0)), b.i32(kColumns)});
  }

  void fenceBeforeSignal(Emitter &b) const override {
    call(b, "fence.before.thread.sync");
  }

  void fenceAfterWait(Emitter &b) const override {
    call(b, "fence.after.thread.sync");
  }

  void arriveAfterMmas(Emitter &b, Value barrier) const override {
    call(b, "commit.shared.cg1", barrier);
  }

  SmallVector<Value> load(Emitter &b, const MatrixAtom &atom, Value column,
                          int64_t n) const override {
    Value packs = b.constant(b.getI1Type(), 0);
    SmallVector<Value> words;
    for (Value band : locateBands(b, atom, column))
      words.append(
          b.unpack(call(b, "ld.16x256b.x" + Twine(n / 8), {band, packs},
                        VectorType::get(n / 2, b.getI32Type()))));
    return b.fromWords(words, b.getF32Type());
  }

  void store(Emitter &b, const MatrixAtom &atom, Value column,
             ValueRange values) const override {
    Value unpacks = b.constant(b.getI1Type(), 0);
    SmallVector<Value> bands = locateBands(b, atom, column);
    size_t count = values.size() / bands.size();
    for (auto [index, band] : llvm::enumerate(bands))
      call(b, "st.16x256b.x" + Twine(count / 4),
           {band, b.pack(b.toWords(values.slice(index * count, count))),
            unpacks});
  }

  void awaitLoads(Emitter &b) const override { call(b, "wait.ld"); }
  void awaitStores(Emitter &b) const override { call(b, "wait.st"); }

  /// A block is 32 chunks, each with a word for every 32nd row.
  SharedLayout getScaleLayout(int64_t rows) const override {
    SmallVector<int64_t> images{16, 32, 64, 128, 256, 4, 8};
    for (int64_t row = kScaleBlock.row(); row < rows; row *= 2)
      images.push_back(row * kScaleBlock.column());
    return {images, {1, 2}};
  }

  void copyScales(Emitter &b, int64_t column, Value address) const override {
    SharedFragment chunks{
        address, SharedLayout::getSwizzled({32, SharedLayout::kChunkBytes}, 1)};
    Descriptors descriptors(b, chunks, b.getI8Type(), Descriptors::Tcgen05);
    call(b, "cp.32x128b_warpx4.cg1",
         {pointToTensorMemory(b, b.i32(column)), descriptors.get(chunks)});
  }
};

} // namespace

const TensorMemory *NvidiaTarget::getTensorMemory() const {
  static const Tcgen05Memory memory;
  return hasFeature("tensor_memory") ? &memory : nullptr;
}

} // namespace mlac::nvidia
