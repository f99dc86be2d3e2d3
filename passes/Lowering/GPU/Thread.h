// One thread's view of tiles, and how it moves and multiplies them.

#ifndef MLAC_PASSES_LOWERING_GPU_THREAD_H
#define MLAC_PASSES_LOWERING_GPU_THREAD_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/GpuTarget.h"

namespace mlac {

/// The elements of a tile that one thread holds.
struct Registers {
  Coord shape;
  ThreadLayout layout;
  llvm::SmallVector<mlir::Value> values;

  /// With the shape and layout of `tile`; `values` may be empty.
  static Registers of(mlir::Value tile, mlir::ValueRange values = {}) {
    Registers result{tile::getShape(tile), tile::getThreadLayout(tile), values};
    result.values.resize(result.getElements().size());
    return result;
  }

  static Registers of(Coord shape, const ThreadLayout &layout) {
    return {shape, layout,
            llvm::SmallVector<mlir::Value>(layout.getRegisters(shape).size())};
  }

  /// In coordinates that are relative to the thread's first element.
  llvm::SmallVector<Coord> getElements() const {
    return layout.getRegisters(shape);
  }
  mlir::Value &operator[](Coord element) {
    return values[layout.getRegister(shape, element)];
  }
  mlir::Value operator[](Coord element) const {
    return values[layout.getRegister(shape, element)];
  }

  /// The `count` values from `first` on, along `axis`.
  llvm::SmallVector<mlir::Value> getRun(Coord first, int axis,
                                        int64_t count) const;
  void setRun(Coord first, int axis, mlir::ValueRange run);

  /// The first elements of the runs of `count` along `axis`.
  llvm::SmallVector<Coord> getRunStarts(int axis, int64_t count) const;
};

/// A tile in shared memory.
struct Slot {
  mlir::Value address;
  tile::SharedType type;

  SharedLayout getLayout() const { return type.getOffsets().getLayout(); }
};

class Boxes;

/// The thread that code is being emitted for.
struct Thread {
  const GpuTarget &gpu;
  const Boxes &boxes;
  /// Counted within the role. `id` goes on through the cluster's blocks.
  mlir::Value id, warp;
  /// The block's place in its cluster, and that cluster's size.
  mlir::Value rank;
  int64_t blocks;
  /// The registers that it has before roles trade any.
  int64_t registers;

  /// This thread's first element's coordinate on `axis`.
  mlir::Value getCoordinate(Emitter &b, const ThreadLayout &layout,
                            int axis) const;

  /// Whether this is the first of the threads whose numbers differ in `mask`.
  mlir::Value isFirst(Emitter &b, int64_t mask) const {
    return b.equal(b.bitAnd(id, mask), 0);
  }
};

/// The XOR of `images[i]` for each bit `i` that is set in `number`.
mlir::Value applyLinearMap(Emitter &b, mlir::Value number,
                           llvm::ArrayRef<int64_t> images);

/// The addresses of a thread's elements in a slot. They are formed from a few
/// bases, all loop-invariant but for the slot, and differ by constants.
class SlotAddresses {
public:
  SlotAddresses(Emitter &b, const Thread &thread, Slot slot,
                const ThreadLayout &layout);
  mlir::Value operator[](Coord element);

private:
  Emitter &b;
  Slot slot;
  mlir::Value threadOffset;
  /// The bits in which threads' offsets differ.
  int64_t threadMask = 0;
  llvm::SmallDenseMap<int64_t, mlir::Value> bases;
};

/// What registers hold a tile's elements as. LLVM has no 8-bit floats.
inline mlir::Type getRegisterType(mlir::Type element) {
  return element.getIntOrFloatBitWidth() == 8
             ? mlir::IntegerType::get(element.getContext(), 8)
             : element;
}

/// Loads `count` elements, from an address that is aligned to their size.
mlir::Value loadRun(Emitter &b, mlir::Value address, mlir::Type element,
                    int64_t count);
/// The elements of what that gave.
llvm::SmallVector<mlir::Value> unpackRun(Emitter &b, mlir::Value run,
                                         mlir::Type element);

// SharedMemory.cpp

/// Fills `tile` from the part of `slot` that starts at `origin`.
void emitRead(Emitter &b, const Thread &thread, Slot slot, Coord origin,
              Registers &tile);
void emitWrite(Emitter &b, const Thread &thread, const Registers &tile,
               Slot slot);
/// Writes this block's rows of `tile` to all the cluster's blocks.
void emitSharedWrite(Emitter &b, const Thread &thread, const Registers &tile,
                     Slot slot, mlir::Value barrier);

// GlobalMemory.cpp

/// A thread's elements of an op's `rows`, and of its `outer` if it has one.
struct RowNumbers : Registers {
  llvm::SmallVector<mlir::Value> outer;

  /// Null if there is no `outer`.
  mlir::Value getOuter(Coord row) const {
    return outer.empty() ? nullptr : outer[layout.getRegister(shape, row)];
  }
};

void emitCopy(Emitter &b, const Thread &thread, tile::CopyOp op,
              const RowNumbers &rows, Slot slot);
void emitGather(Emitter &b, const Thread &thread, tile::GatherOp op,
                const RowNumbers &rows, Registers &tile);
void emitGatherScales(Emitter &b, const Thread &thread, tile::GatherScalesOp op,
                      const RowNumbers &rows, Registers &tile);
void emitPrefetch(Emitter &b, const Thread &thread, tile::PrefetchOp op);
void emitScatter(Emitter &b, const Thread &thread, tile::ScatterOp op,
                 Registers tile, const RowNumbers &rows);
void emitScatterAdd(Emitter &b, const Thread &thread, tile::ScatterAddOp op,
                    Registers tile, const RowNumbers &rows);

// Columns.cpp

Registers emitReduce(Emitter &b, const Thread &thread, tile::ReduceOp op,
                     const Registers &tile);
Registers emitRepeat(tile::RepeatOp op, const Registers &tile);
Registers emitSwapColumns(Emitter &b, const Thread &thread,
                          tile::SwapColumnsOp op, const Registers &tile);
Registers emitSlice(tile::SliceOp op, const Registers &tile);

// Fold.cpp

Registers emitFold(Emitter &b, const Thread &thread, tile::FoldOp op,
                   const Registers &tile, const Registers &weights);

// Codes.cpp

/// The results of `op`, in order.
llvm::SmallVector<Registers, 2> emitEncode(Emitter &b, const Thread &thread,
                                           tile::EncodeOp op,
                                           const Registers &tile);
llvm::SmallVector<Registers, 2> emitTranscode(Emitter &b, const Thread &thread,
                                              tile::TranscodeOp op, Slot codes,
                                              Slot scales);

// Products.cpp

/// An MMA's operand, or its scales.
using Factor = std::variant<Registers, Slot>;
using MmaOperandFn = llvm::function_ref<Factor(mlir::Value)>;

/// Starts `op`. `acc` holds its accumulator, if it has one, and is updated.
void emitMma(Emitter &b, const Thread &thread, tile::MmaOp op,
             MmaOperandFn getFactor, Registers &acc);

/// For each bit of the warp's number, how far it moves an instruction along the
/// result's `axis`; 0 for the bits within one instruction's warps.
llvm::SmallVector<int64_t> getSpareWarps(const MatrixAtom &atom,
                                         const ThreadLayout &result, int axis);

// TensorMemory.cpp. `column` is the first of the op's slot.

void emitIssue(Emitter &b, const Thread &thread, tile::IssueOp op,
               MmaOperandFn getFactor, mlir::Value column);
void emitRead(Emitter &b, const Thread &thread, tile::ReadOp op,
              mlir::Value column, Registers &tile);
void emitRescale(Emitter &b, const Thread &thread, tile::RescaleOp op,
                 mlir::Value column, const Registers &factors);

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_GPU_THREAD_H
